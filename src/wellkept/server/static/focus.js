// Swaps the page's content, and keeps the reader's place: focus, scrolling and what was typed.

import { replace } from "./dom.js";

const FOCUSABLE = "a[href], button, input, select, textarea, summary, [tabindex]";

let wanted = null;
let lastSought = null;

/** Has the keyboard move to an element, or into it, once that is shown. */
export function focusNext(element) {
  wanted = element;
}

export function swap(page, content, isSameView) {
  const restore = isSameView ? remember(page) : null;
  replace(page, content);
  for (const chosen of page.querySelectorAll("nav [aria-current]")) centre(chosen);
  if (restore) restore();
  else start(page);

  const sought = page.querySelector(".sought");
  if (sought && sought.id !== lastSought) {
    sought.scrollIntoView({ block: "center" });
    sought.focus({ preventScroll: true });
  } else if (wanted?.isConnected) {
    (wanted.matches(FOCUSABLE) ? wanted : wanted.querySelector(FOCUSABLE))?.focus();
  }
  [wanted, lastSought] = [null, sought?.id];
}

function start(page) {
  scrollTo(0, 0);
  (page.querySelector("[data-start]") ?? page.querySelector("h1"))?.focus({ preventScroll: true });
}

/** Returns a function that puts the reader back in the page's next content. */
function remember(page) {
  const focusables = () => [...page.querySelectorAll(FOCUSABLE)];
  const panes = () => [...page.querySelectorAll("[data-scroll]")];
  const chosenIn = (pane) => pane.querySelector("[aria-current]")?.getAttribute("href");
  const active = document.activeElement;
  const [href, index] = [active.getAttribute("href"), focusables().indexOf(active)];
  const typed = [...page.querySelectorAll("main :is([type=search], [name])")].filter((input) =>
    input.type === "checkbox"
      ? input.checked !== input.defaultChecked
      : input.value !== input.defaultValue,
  );
  const scrolls = new Map(
    panes().map((pane) => [pane.dataset.scroll, [pane.scrollLeft, pane.scrollTop, chosenIn(pane)]]),
  );

  return () => {
    for (const { id, value, checked } of typed) {
      const input = document.getElementById(id);
      if (input) Object.assign(input, { value, checked });
    }
    for (const pane of panes().filter((one) => scrolls.has(one.dataset.scroll))) {
      const [left, top, chosen] = scrolls.get(pane.dataset.scroll);
      pane.scrollTo(left, top);
      if (chosen !== chosenIn(pane)) reveal(pane.querySelector("[aria-current]"), pane);
    }
    if (index < 0) return;
    const now = focusables();
    const same =
      document.getElementById(active.id) ??
      (href && [now[index], ...now].find((one) => one?.getAttribute("href") === href));
    // What was removed leaves the keyboard on whatever took its place.
    (same || now[index] || now.at(-1)).focus({ preventScroll: true });
  };
}

function reveal(chosen, pane) {
  if (!chosen) return;
  const [inner, outer] = [chosen.getBoundingClientRect(), pane.getBoundingClientRect()];
  const isHidden =
    inner.top < outer.top ||
    inner.bottom > outer.bottom ||
    inner.left < outer.left ||
    inner.right > outer.right;
  if (isHidden) centre(chosen);
}

function centre(chosen) {
  const list = chosen.closest("nav");
  const [inner, outer] = [chosen.getBoundingClientRect(), list.getBoundingClientRect()];
  list.scrollBy(
    inner.left - outer.left - (outer.width - inner.width) / 2,
    inner.top - outer.top - (outer.height - inner.height) / 2,
  );
}
