// The frame around the views: signing in, choosing a user and a space, and following the address.

import { get, session } from "./api.js";
import { h, replace } from "./dom.js";
import { icon } from "./icons.js";
import { brand, picker, problem } from "./parts.js";
import { go, here, link } from "./place.js";
import { acceptLink, signInPage } from "./sign-in.js";
import conversations from "./views/conversations.js";
import entities from "./views/entities.js";
import facts from "./views/facts.js";
import items from "./views/items.js";
import procedures from "./views/procedures.js";
import search from "./views/search.js";
import threads from "./views/threads.js";

const VIEWS = { search, conversations, items, entities, facts, procedures, threads };
const USERS_LISTED = 1000;
const ANOTHER_USER = "Another user…";

const page = h("div");
const announcements = h("div", { id: "announcements", role: "status" });
let latest = 0;
let shownView;

async function render() {
  const turn = ++latest;
  acceptLink();
  if (!session.token()) return signOut();
  page.setAttribute("aria-busy", "true");
  const content = await frame().catch((error) => h("main.sign-in", brand(), problem(error)));
  if (turn === latest) show(content);
}

async function frame() {
  const me = await get("me");
  const users = me.user === null ? await get("users", { limit: USERS_LISTED }) : [me.user];
  const asked = here();
  const user = me.user ?? asked.user ?? users[0] ?? "default";
  const spaces = await get("spaces", { user });
  const space = asked.space ?? (spaces.includes("default") ? "default" : (spaces[0] ?? "default"));
  const view = Object.hasOwn(VIEWS, asked.view) ? asked.view : "search";
  const content = await VIEWS[view]({ user, space }, asked, me).catch(problem);
  const pickers = [
    picker("User", users.length < USERS_LISTED ? users : [...users, ANOTHER_USER], user, (name) => {
      const chosen = name === ANOTHER_USER ? prompt("Which user?") : name;
      go({ view, user: chosen || user, space: null });
    }),
    picker("Space", spaces, space, (name) => go({ view, space: name })),
  ];
  return h("div.frame", { "data-view": view }, sidebar(view, pickers), h("main", content));
}

function sidebar(view, pickers) {
  const entry = (name) =>
    h(
      "a",
      { id: `view-${name}`, href: link({ view: name }), "aria-current": name === view && "page" },
      icon(name),
      h("span", name[0].toUpperCase() + name.slice(1)),
    );
  return h(
    "aside.sidebar",
    brand(),
    h("div.pickers", pickers),
    h("nav.views", { "aria-label": "Views" }, Object.keys(VIEWS).map(entry)),
    h(
      "footer",
      h("a", { href: "docs" }, "API docs"),
      h("button.quiet", { type: "button", onclick: () => signOut() }, "Sign out"),
    ),
  );
}

/** Swaps the page, and leaves the keyboard where it was or at the head of a new view. */
function show(content) {
  const { id, href } = document.activeElement;
  const view = content.dataset.view;
  replace(page, content);
  page.removeAttribute("aria-busy");
  document.title = `${page.querySelector("h1")?.textContent ?? "Inspector"} · wellkept`;
  for (const chosen of page.querySelectorAll("nav [aria-current]")) reveal(chosen);
  const before = document.getElementById(id) ?? [...document.links].find((a) => a.href === href);
  const start = page.querySelector("[data-start]") ?? page.querySelector("h1");
  if (view !== shownView) scrollTo(0, 0);
  ((view === shownView && before) || start)?.focus({ preventScroll: true });
  page.querySelector(".sought")?.scrollIntoView({ block: "center" });
  shownView = view;
}

function reveal(chosen) {
  const list = chosen.closest("nav");
  list.scrollLeft = chosen.offsetLeft - (list.clientWidth - chosen.offsetWidth) / 2;
  list.scrollTop = chosen.offsetTop - (list.clientHeight - chosen.offsetHeight) / 2;
}

function signOut(complaint) {
  latest++;
  session.end();
  document.querySelector("dialog")?.close();
  show(signInPage(complaint));
}

function onKey(event) {
  const isTyping = event.target.closest("input, textarea, select, dialog");
  if (event.key !== "/" || isTyping || !session.token()) return;
  event.preventDefault();
  const query = document.getElementById("query");
  if (query) query.select();
  else go({ view: "search" });
}

document.body.append(page, announcements);
addEventListener("hashchange", render);
addEventListener("signedout", (event) => signOut(event.detail));
addEventListener("keydown", onKey);
render();
