// The list of a document's topics. Ticking happens here, so the keyboard never waits for the server.
const NUMBERED = 9;

export default function ({ data, parentElement, setTriggerValue }) {
  const box = parentElement.querySelector(".n-coder");
  const search = box.querySelector("input");
  const list = box.querySelector("ul");
  box.removeAttribute("aria-busy");
  if (box.dataset.drawing === data.drawing) return; // the same document again: keep what was ticked
  box.dataset.drawing = data.drawing;

  let ticked = new Set(data.topics.filter((topic) => topic.raised).map((topic) => topic.id));
  const changedTones = new Map();
  let shown = [];
  let cursor = -1;
  let saidNone = !data.blind; // with nothing proposed, an empty list is no answer until "No topic" says so
  let digits = []; // those just typed, each with the ticks before it

  const drawTone = (menu, topic) => {
    if (!data.tones.length || !ticked.has(topic.id)) return menu.remove();
    if (!topic.tone) menu.add(new Option("Tone", ""));
    for (const [tone, words] of data.tones) menu.add(new Option(words, tone));
    menu.ariaLabel = `Tone of ${topic.name}`;
    menu.value = changedTones.get(topic.id) ?? topic.tone;
    menu.onclick = (event) => event.stopPropagation();
    menu.onchange = () => {
      if (menu.value === topic.tone) changedTones.delete(topic.id);
      else changedTones.set(topic.id, menu.value);
    };
  };

  const drawTopic = (topic, place) => {
    const item = box.querySelector("template").content.firstElementChild.cloneNode(true);
    item.id = `coder-topic-${topic.id}`;
    item.style = topic.colour;
    item.title = topic.description;
    item.ariaLabel = topic.name;
    item.ariaSelected = ticked.has(topic.id);
    item.classList.toggle("cursor", place === cursor);
    item.querySelector("bdi").textContent = topic.name;
    item.querySelector("kbd").textContent = !search.value && place < NUMBERED ? place + 1 : "";
    drawTone(item.querySelector("select"), topic);
    item.onclick = () => {
      digits = [];
      toggle(topic);
    };
    return item;
  };

  const draw = () => {
    const wanted = search.value.trim().toLowerCase();
    shown = data.topics.filter((topic) => topic.name.toLowerCase().includes(wanted));
    list.replaceChildren(...shown.map(drawTopic));
    search.setAttribute("aria-activedescendant", list.children[cursor]?.id ?? "");
    list.children[cursor]?.scrollIntoView({ block: "nearest" });
    const names = data.topics.filter((topic) => ticked.has(topic.id)).map((topic) => topic.name);
    const empty = saidNone ? "No topic: it counts as Other" : "Tick its topics, or choose “No topic”.";
    box.querySelector("output").textContent = names.join(" · ") || empty;
    box.querySelector("[name=save]").disabled = !ticked.size && !saidNone;
  };

  // On a touch screen, focus would cover the text with a keyboard.
  const focus = () => matchMedia("(pointer: coarse)").matches || search.focus({ preventScroll: true });

  const toggle = (topic) => {
    if (!topic) return;
    if (!ticked.delete(topic.id)) ticked.add(topic.id);
    if (search.value) cursor = -1;
    search.value = "";
    draw();
    focus();
  };

  const clear = () => {
    ticked.clear();
    saidNone = true;
    draw();
    focus();
  };

  const move = (step) => {
    cursor = Math.min(Math.max(cursor + step, 0), shown.length - 1);
    draw();
  };

  const send = (command) => {
    const button = box.querySelector(`[name=${command}]`);
    if (box.ariaBusy || button.hidden || button.disabled) return;
    box.ariaBusy = true;
    const tones = [...changedTones].filter(([topic]) => ticked.has(topic));
    setTriggerValue("sent", { drawing: data.drawing, command, topics: [...ticked], tones });
  };

  // A digit ticks a topic at once. If it turns out to begin a name, as in "111 phone line", it is taken back.
  const continuesAName = (key) => {
    const runs = digits.map((run) => ({ ...run, typed: run.typed + key.toLowerCase() }));
    const beginsAWord = ({ typed }) => data.topics.some(({ name }) => ` ${name.toLowerCase()}`.includes(` ${typed}`));
    const run = key.length === 1 && runs.find(beginsAWord);
    digits = [];
    if (run) {
      ({ ticked, saidNone } = run);
      search.value = run.typed;
      search.oninput();
    } else if (/^\d$/.test(key)) {
      digits = [...runs, { typed: key, ticked: new Set(ticked), saidNone }];
    }
    return Boolean(run);
  };

  const shortcut = (key) => {
    if (key === "ArrowDown") return () => move(1);
    if (key === "ArrowUp") return () => move(-1);
    if (key === (search.value ? "Enter" : " ")) return () => toggle(shown[cursor]);
    if (search.value) return null;
    if (key === "0") return clear;
    if (/^\d$/.test(key)) return () => toggle(shown[key - 1]);
    const command = { Enter: "save", ArrowRight: "skip", ArrowLeft: "back" }[key];
    return command && (() => send(command));
  };

  // The keys work wherever the focus is, unless that is a control which needs them.
  const onKeyDown = (event) => {
    if (!box.isConnected) return document.removeEventListener("keydown", onKeyDown, true);
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    if (["Tab", "Shift", "Escape"].includes(event.key)) return;
    const takesTyping = "input:not([type=checkbox]), textarea, select";
    const isPressable = ["Enter", " "].includes(event.key) && event.target.closest("a, button, input, summary");
    if (event.target !== search && (event.target.closest(takesTyping) || isPressable)) return;
    focus();
    if (!search.value && continuesAName(event.key)) return event.preventDefault();
    const act = shortcut(event.key);
    if (!act) return;
    event.preventDefault();
    // A held Enter must not pass documents unread.
    if (!event.repeat || event.key === "ArrowDown" || event.key === "ArrowUp") act();
  };
  document.removeEventListener("keydown", window.ntmaCoderKeys, true);
  document.addEventListener("keydown", onKeyDown, true);
  window.ntmaCoderKeys = onKeyDown;

  search.oninput = () => {
    cursor = search.value ? 0 : -1;
    draw();
  };
  for (const button of box.querySelectorAll("button:not([name=none])")) {
    button.hidden = !data.commands.includes(button.name);
    button.onclick = (event) => event.detail > 1 || send(button.name);
  }
  box.querySelector("[name=none]").onclick = clear;

  search.value = "";
  draw();
  list.scrollTop = 0;
  setTimeout(focus); // after a dialog has taken it
}
