// Sends to Python each click or key press on an element with data-action. Streamlit replaces such elements when
// they change, so this also gives the focus back, and scrolls once to each new element with data-scroll.
export default function ({ data: lastDone, setStateValue }) {
  const state = (window.ragActions ??= { scrolled: new Set(), count: 0, waiting: [] });
  // Streamlit keeps only the last of two quick messages, so each one repeats those that are not yet done.
  state.waiting = state.waiting.filter(([number]) => number > lastDone);

  const send = (action) => {
    state.waiting = [...state.waiting, [++state.count, ...action]];
    setStateValue("waiting", state.waiting);
  };
  // Streamlit's own word that the drawer was dismissed can be lost in the same way, and the drawer then comes back.
  const dismiss = (event) => {
    if (!document.querySelector("[role=dialog] .rag-reading-head, [role=dialog] .rag-pointing")) return;
    const isOutside = !event.target.closest("[role=dialog]") || event.target.closest("[aria-label=Close]");
    if (event.type === "keydown" ? event.key === "Escape" : isOutside) send(["close"]);
  };
  const act = (event) => {
    const element = event.target.closest?.("[data-action]");
    const isKey = event.type === "keydown";
    if (!element || (isKey && (element.tagName === "BUTTON" || !["Enter", " "].includes(event.key)))) return;
    event.preventDefault();
    state[element.closest("[role=dialog]") ? "inDrawer" : "onPage"] = element.dataset.action;
    send(JSON.parse(element.dataset.action));
  };
  const forget = (event) => {
    if (!event.target.closest("[data-action], [role=dialog]")) state.onPage = null;
  };
  const settle = () => {
    const drawer = document.querySelector("[role=dialog]");
    if ([document.body, drawer].includes(document.activeElement)) {
      const last = drawer ? state.inDrawer : state.onPage;
      const elements = [...(drawer ?? document).querySelectorAll("[data-action]")];
      elements.find((one) => one.dataset.action === last)?.focus({ preventScroll: true });
    }
    const targets = [...document.querySelectorAll("[data-scroll]")];
    for (const target of targets.filter((one) => !state.scrolled.has(one.dataset.scroll))) {
      target.scrollIntoView({ block: target.dataset.block ?? "center" });
    }
    state.scrolled = new Set(targets.map((one) => one.dataset.scroll));
  };

  state.stop?.();
  const listening = new AbortController();
  const observer = new MutationObserver(settle);
  for (const [type, listener] of [["click", act], ["keydown", act], ["focusin", forget]]) {
    document.addEventListener(type, listener, { signal: listening.signal });
  }
  for (const type of ["click", "keydown"]) {
    document.addEventListener(type, dismiss, { signal: listening.signal, capture: true });
  }
  observer.observe(document.body, { childList: true, subtree: true });
  state.stop = () => (listening.abort(), observer.disconnect());
}
