// Streamlit's lists of options forget what was typed unless Enter follows, and Escape erases their value.
// Its sanitiser drops a script that holds a less-than sign, so this file has none.
if (!window.ntmaForms) {
  window.ntmaForms = true;
  const LIST = ":is(.stSelectbox, .stMultiSelect)";
  let typedIn = null;

  // As Enter would, where the typed words mean just one option: the first, which may be a new one.
  const takeWhatWasTyped = () => {
    const box = typedIn;
    typedIn = null;
    if (box !== document.activeElement || !box.value) return;
    const list = document.getElementById(box.getAttribute("aria-controls"));
    const options = [...(list?.querySelectorAll("[role=option][data-key]") ?? [])];
    const first = options[0]?.textContent.toLowerCase();
    const typed = box.value.toLowerCase();
    if (options.length === 1 || first === typed || first === `add: ${typed}`) {
      box.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true, cancelable: true }));
    }
  };

  const onInput = (event) => {
    typedIn = event.target.closest(LIST) ? event.target : null;
  };

  const onPointerDown = (event) => {
    const staysInList = event.target.closest("[role=listbox]") || typedIn?.closest(LIST).contains(event.target);
    if (staysInList) typedIn = null;
    else takeWhatWasTyped();
  };

  const onKeyDown = (event) => {
    if (event.key === "Tab") takeWhatWasTyped();
    if (event.key === "Enter" || event.key === "Escape") typedIn = null;
    if (event.key === "Escape" && event.target.matches(".stSelectbox input")) {
      event.stopPropagation();
      event.target.blur();
    }
  };

  document.addEventListener("input", onInput, true);
  document.addEventListener("pointerdown", onPointerDown, true);
  document.addEventListener("keydown", onKeyDown, true);
}
