// The list of a document's topics. Ticking happens here, so the keyboard never waits for the server.
const NUMBERED = 9;

export default function ({ data, parentElement, setTriggerValue }) {
  const box = parentElement.querySelector(".n-coder");
  const [search, list] = [box.querySelector("input"), box.querySelector("ul")];
  box.removeAttribute("aria-busy");
  if (box.dataset.drawing === data.drawing) return; // the same document again: keep what was ticked
  box.dataset.drawing = data.drawing;

  const ticked = new Set(data.topics.filter((topic) => topic.raised).map((topic) => topic.id));
  let shown = [];
  let cursor = -1;

  const draw = () => {
    const wanted = search.value.trim().toLowerCase();
    shown = data.topics.filter((topic) => topic.name.toLowerCase().includes(wanted));
    list.replaceChildren(
      ...shown.map((topic, place) => {
        const item = box.querySelector("template").content.firstElementChild.cloneNode(true);
        item.id = `coder-topic-${topic.id}`;
        item.style = topic.colour;
        item.title = topic.description;
        item.ariaSelected = ticked.has(topic.id);
        item.classList.toggle("cursor", place === cursor);
        item.querySelector("bdi").textContent = topic.name;
        item.querySelector("kbd").textContent = !wanted && place < NUMBERED ? place + 1 : "";
        item.onclick = () => toggle(topic);
        return item;
      }),
    );
    search.setAttribute("aria-activedescendant", list.children[cursor]?.id ?? "");
    list.children[cursor]?.scrollIntoView({ block: "nearest" });
    const names = data.topics.filter((topic) => ticked.has(topic.id)).map((topic) => topic.name);
    box.querySelector("output").textContent = names.join(" · ") || "No topic: it counts as Other";
  };

  const toggle = (topic) => {
    ticked.delete(topic.id) || ticked.add(topic.id);
    if (search.value) [search.value, cursor] = ["", -1];
    draw();
    focus();
  };

  const send = (command) => {
    if (box.ariaBusy || !data.commands.includes(command)) return;
    box.ariaBusy = true;
    setTriggerValue("sent", { drawing: data.drawing, command, topics: [...ticked] });
  };

  // On a touch screen, focus would cover the text with a keyboard.
  const focus = () => matchMedia("(pointer: coarse)").matches || search.focus({ preventScroll: true });
  const move = (step) => ((cursor = Math.min(Math.max(cursor + step, 0), shown.length - 1)), draw());
  const toggleAt = (place) => shown[place] && toggle(shown[place]);

  search.oninput = () => ((cursor = search.value ? 0 : -1), draw());
  search.onkeydown = (event) => {
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    const arrows = { ArrowDown: () => move(1), ArrowUp: () => move(-1) };
    const keys = search.value
      ? { Enter: () => toggleAt(cursor) }
      : {
          Enter: () => send("save"),
          ArrowRight: () => send("skip"),
          ArrowLeft: () => send("back"),
          " ": () => toggleAt(cursor),
          0: () => (ticked.clear(), draw()),
          ...Object.fromEntries(Array.from({ length: NUMBERED }, (_, at) => [at + 1, () => toggleAt(at)])),
        };
    const act = arrows[event.key] ?? keys[event.key];
    if (!act) return;
    event.preventDefault();
    if (!event.repeat || event.key in arrows) act(); // a held Enter must not pass documents unread
  };
  for (const button of box.querySelectorAll("button")) {
    button.hidden = !data.commands.includes(button.name);
    button.onclick = (event) => event.detail > 1 || send(button.name);
  }

  search.value = "";
  draw();
  list.scrollTop = 0;
  setTimeout(focus); // after a dialog has taken it
}
