// A key presses the button or follows the link that names it in data-key, or moves to that field.
// J and K move between a list's data-row elements, X selects one, and D moves between data-parting ones.
// A key inside a row works only while the reader is on that row.
// Escape leaves a field, so that the keys work again. The sheet lists whatever the page offers.

const TYPED_IN = "input:not([type=checkbox], [type=radio]), textarea, select";
const sheet = document.getElementById("keys");
const enabled = sheet.querySelector("[type=checkbox]");
const shown = (selector) => [...document.querySelectorAll(selector)].filter((each) => !each.closest("details:not([open]) > :not(summary)"));
const current = (selector) => document.activeElement.closest(selector);

function move(selector, by, { around = false } = {}) {
  const all = shown(selector);
  const index = all.indexOf(current(selector)) + by;
  const next = all[around ? index % all.length : Math.min(Math.max(index, 0), all.length - 1)];
  (next.matches("[tabindex]") ? next : next.querySelector("a, summary")).focus({ preventScroll: true });
  next.scrollIntoView({ block: around ? "center" : "nearest" });
}

const MOVES = {
  j: { needs: "[data-row]", label: "Next row (Enter opens it)", run: () => move("[data-row]", 1) },
  k: { needs: "[data-row]", label: "Previous row", run: () => move("[data-row]", -1) },
  x: { needs: "[data-row] [type=checkbox]", label: "Select the row", run: () => tickRow() },
  d: { needs: "[data-parting]", label: "Go to where two traces part", run: () => move("[data-parting]", 1, { around: true }) },
};

function tickRow() {
  current("[data-row]")?.querySelector("[type=checkbox]")?.click();
}

function press(target) {
  if (target.matches(TYPED_IN)) return target.focus();
  // With nothing selected, a list's action is for the row that the reader is on.
  if (target.matches("[data-bulk]") && !target.form.querySelector("[data-row] :checked")) tickRow();
  target.click();
}

function labelOf(element) {
  const own = [...element.childNodes].filter((node) => node.nodeName !== "KBD");
  return element.getAttribute("aria-label") ?? own.map((node) => node.textContent).join("");
}

function openSheet() {
  const moves = Object.entries(MOVES).filter(([, { needs }]) => document.querySelector(needs));
  const own = shown("[data-key]").map((each) => [each.dataset.key, labelOf(each)]);
  const keys = new Map([...moves.map(([key, { label }]) => [key, label]), ...own, ["Esc", "Leave a field"], ["?", "Show this sheet"]]);
  const make = (tag, ...children) => {
    const element = document.createElement(tag);
    element.append(...children);
    return element;
  };
  sheet.querySelector("dl").replaceChildren(...[...keys].flatMap(([key, label]) => [make("dt", make("kbd", key)), make("dd", label)]));
  sheet.showModal();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || sheet.open) return;
  if (event.target.matches(TYPED_IN)) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  if (!enabled.checked) return;
  const key = event.key.toLowerCase();
  const named = `[data-key="${CSS.escape(key)}"]`;
  const target = current("[data-row]")?.querySelector(named) ?? shown(named).find((each) => !each.closest("[data-row]"));
  if (key === "?") openSheet();
  else if (target && !event.repeat) press(target);
  else if (Object.hasOwn(MOVES, key) && shown(MOVES[key].needs).length) MOVES[key].run();
  else return;
  event.preventDefault();
});

document.querySelector("[data-show-keys]")?.addEventListener("click", openSheet);
enabled.checked = localStorage.getItem("keys") !== "off";
enabled.addEventListener("change", () => localStorage.setItem("keys", enabled.checked ? "on" : "off"));

// A pane that the reader opened shows its parting. One that came with the page must not scroll the verdict away.
document.addEventListener("htmx:afterSettle", ({ target, detail }) => {
  if (detail.requestConfig?.triggeringEvent) target.querySelector("[data-parting]")?.scrollIntoView({ block: "nearest" });
});

// What may scroll, and holds nothing that takes the focus, takes it itself so that the arrow keys can scroll it.
function letScroll() {
  for (const box of document.querySelectorAll(".card.flush:not(:has(a, button, input, summary))")) box.tabIndex = 0;
}
letScroll();
document.addEventListener("htmx:afterSwap", letScroll);
