// Links inside the app change the address and let Streamlit redraw, as the back button does.
// Streamlit's sanitiser drops a script that holds a less-than sign, so this file has none.
if (!window.ntmaGo) {
  const redraw = () => dispatchEvent(new PopStateEvent("popstate"));

  window.ntmaGo = (href, replace) => {
    const target = new URL(href, location.href);
    const moved = ["document", "page"].some(
      (name) => target.searchParams.get(name) !== new URLSearchParams(location.search).get(name),
    );
    if (moved || target.pathname !== location.pathname) {
      document.querySelector("[data-testid=stMain]")?.scrollTo(0, 0);
    }
    history[replace || target.href === location.href ? "replaceState" : "pushState"]({}, "", target);
    redraw();
  };

  // Kept outside Streamlit's elements, so that it outlasts the next redraw.
  window.ntmaSay = (html, refused, id) => {
    if (id === window.ntmaSaid) return;
    window.ntmaSaid = id;
    document.querySelector(".n-toast")?.remove();
    const toast = document.createElement("div");
    toast.className = refused ? "n-note n-toast warning" : "n-note n-toast";
    toast.role = refused ? "alert" : "status";
    toast.append(Object.assign(document.createElement("div"), { innerHTML: html })); // escaped by the server
    toast.onclick = toast.onanimationend = () => toast.remove();
    document.querySelector("[data-testid=stMain]").append(toast);
  };

  // The second half of a double click would land on whatever the first half has put in its place.
  const pressable = '[data-testid^="stBaseButton"], .stHtml a[href^="./"]';
  document.addEventListener(
    "click",
    (event) => {
      if (event.detail > 1 && event.target.closest(pressable)) {
        event.preventDefault();
        event.stopPropagation();
      }
    },
    true,
  );

  document.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    const link = event.target.closest(':is(.stHtml, .n-toast) a[href^="./"]');
    const word = event.target.closest(".ntma-text [data-topic]");
    const copy = event.target.closest(".n-methods button");
    if (copy) {
      // Without HTTPS there is no clipboard to write to, and the selected text is left to copy by hand.
      getSelection().selectAllChildren(copy.previousElementSibling);
      navigator.clipboard?.writeText(getSelection().toString()).then(() => (copy.textContent = "Copied"));
    } else if (link) {
      event.preventDefault();
      window.ntmaGo(link.href, "replace" in link.dataset);
    } else if (word && getSelection().isCollapsed) {
      const topics = document.querySelector('.n-menu a[href^="./topics"]');
      window.ntmaGo(`${topics.href}&topic=${word.dataset.topic}`);
    }
  });

  // Streamlit does not know of a lasso that was drawn from the address, so it would not report its end.
  document.addEventListener(
    "mousedown",
    (event) => {
      const clear = document.querySelector("a.n-clear-selection");
      if (event.detail === 2 && clear && event.target.closest(".js-plotly-plot")) window.ntmaGo(clear.href, true);
    },
    true,
  );

  // Shown by the style sheet in place of Streamlit's own words, which blame CORS or name its own command.
  const lost = Object.assign(document.createElement("div"), { className: "n-note warning n-lost" });
  lost.textContent =
    "This tab has lost touch with ntma, which has stopped or restarted. Your saved work is safe. " +
    "Open the address that ntma printed when it last started, and this tab will carry on.";
  document.body.append(lost);

  // Charts and highlights are coloured on the server, which hears of a new theme only on a redraw.
  const page = document.querySelector(".stApp");
  // Dialogs and menus lie outside it, and take their colours from the body.
  let scheme = (document.body.style.colorScheme = getComputedStyle(page).colorScheme);
  new MutationObserver(() => {
    if (scheme === getComputedStyle(page).colorScheme) return;
    scheme = document.body.style.colorScheme = getComputedStyle(page).colorScheme;
    redraw();
  }).observe(page, { attributeFilter: ["class"] });
}
