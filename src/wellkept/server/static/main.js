// Follows the address: signs in, finds whose memory is meant, and shows the view and the drawer.

import { get, session } from "./api.js";
import { h } from "./dom.js";
import { forgetDrafts } from "./drafts.js";
import { followAddress, shutDrawer } from "./drawer/drawer.js";
import { swap } from "./focus.js";
import { brand, problem } from "./parts/blocks.js";
import { expireLists, expireUnusedLists, forgetLists } from "./parts/paging.js";
import { go, here, refresh, settle, viewAddress } from "./place.js";
import { sidebar } from "./sidebar.js";
import { acceptLink, signInPage } from "./sign-in.js";
import { viewsFor } from "./views/index.js";

const page = h("div");
let latest = 0;
/** The caller, the scope and the address of what is on the page, unless that is changing. */
let shown = null;
let shownView = null;

async function render() {
  const turn = ++latest;
  shown = null;
  if (acceptLink()) forgetReader();
  if (!session.token()) return signOut();
  page.setAttribute("aria-busy", "true");
  const { content, ...state } = await frame().catch((error) => ({
    content: h("main.sign-in", brand(), problem(error)),
  }));
  if (turn !== latest) return;
  expireUnusedLists();
  show(content, JSON.stringify([state.view, state.scope]));
  if (state.me) followAddress((shown = state));
}

async function frame() {
  const asked = here();
  const me = await get("me");
  const views = viewsFor(me);
  const user = me.user ?? asked.user ?? (await get("users", { limit: 1 }))[0] ?? "default";
  const [spaces, shared] = await Promise.all([get("spaces", { user }), get("shared-spaces")]);
  settle(asked, { user, space: spaces.includes("default") ? "default" : (spaces[0] ?? "default") });
  const scope = asked.shared ? { shared: asked.shared } : { user, space: asked.space };
  const view = Object.hasOwn(views, asked.view) ? asked.view : "profile";
  const reader = { me, user, spaces, shared };
  const main = h("main", await views[view](scope, asked, reader).catch(problem));
  const content = h("div.frame", sidebar(Object.keys(views), view, scope, reader, leave), main);
  return { content, me, scope, view, address: viewAddress(asked) };
}

function show(content, view) {
  swap(page, content, view === shownView);
  shownView = view;
  page.removeAttribute("aria-busy");
  document.title = `${page.querySelector("h1")?.textContent ?? "Inspector"} · wellkept`;
}

/** Unsaved edits outlast a token that expires, but not a reader who leaves. */
function forgetReader() {
  forgetDrafts();
  forgetLists();
}

function leave() {
  forgetReader();
  history.replaceState(null, "", location.pathname);
  signOut();
}

function signOut(complaint) {
  latest++;
  shown = null;
  session.end();
  shutDrawer();
  show(signInPage(complaint), Symbol());
}

function onAddressChange() {
  if (shown?.address === viewAddress()) followAddress(shown);
  else render();
}

function onRefresh() {
  expireLists();
  render();
}

function onClick(event) {
  const href = event.target.closest("a")?.getAttribute("href");
  if (href === location.hash) refresh();
}

function onKey(event) {
  const isTyping = event.target.closest("input, textarea, select, dialog");
  if (event.key !== "/" || isTyping || !session.token()) return;
  event.preventDefault();
  const query = document.querySelector("main input[type=search]");
  if (query) query.select();
  else go({ view: "search" });
}

document.body.append(page, h("div", { id: "announcements", role: "status" }));
addEventListener("hashchange", onAddressChange);
addEventListener("refresh", onRefresh);
addEventListener("redraw", render);
addEventListener("signedout", (event) => signOut(event.detail));
addEventListener("click", onClick);
addEventListener("keydown", onKey);
render();
