// Recall, with each hit's score taken apart into its signals.

import { call, get } from "../api.js";
import { h } from "../dom.js";
import { cut, day } from "../format.js";
import { icon } from "../icons.js";
import { opener } from "../item.js";
import { about, badge, choice, empty, heading, tabs } from "../parts.js";
import { go, link } from "../place.js";
import { itemCard } from "./items.js";

const HITS = 20;
const FILTERS = {
  Everything: undefined,
  Notes: "note",
  Messages: "message",
  Documents: "document",
  Episodes: "episode",
  Entities: "entity",
  Facts: "fact",
};

export default async function search(scope, { q, kind }) {
  const filters = Object.entries(FILTERS).map(([label, name]) =>
    choice({ kind: name }, name === kind, label),
  );
  return [
    heading("Search", "What the agent would recall, best first, and why."),
    searchBox(q),
    q?.trim() ? [tabs("Kinds", filters), await results(scope, q, kind)] : await latest(scope),
  ];
}

function searchBox(query) {
  const input = h("input", {
    id: "query",
    type: "search",
    value: query,
    placeholder: "Ask a question, or type a few words",
    "aria-label": "Search",
    autocomplete: "off",
    "data-start": true,
  });
  input.setSelectionRange(input.value.length, input.value.length);

  function onsubmit(event) {
    event.preventDefault();
    go({ q: input.value });
  }

  const button = h("button.primary", "Recall");
  return h("form.search-box", { role: "search", onsubmit }, icon("search"), input, button);
}

async function latest(scope) {
  const notes = await get("notes", { ...scope, newest_first: true, limit: 6 });
  if (notes.length) {
    const cards = notes.map((note) => itemCard("note", note, scope));
    return [h("h2.section", "Latest notes"), h("div.cards", cards)];
  }
  return empty(
    "search",
    "No notes yet",
    "Search also finds messages, documents, episodes, entities and facts. To keep a first note:",
    'wellkept remember "Allergic to peanuts" --user NAME',
  );
}

async function results(scope, query, kind) {
  const body = { query, k: HITS, kinds: kind && [kind] };
  const hits = await call("POST", "recall", scope, { body });
  if (!hits.length) {
    return empty("search", "Nothing found", "Try other words, another kind or another space.");
  }
  const signals = [...new Set(hits.flatMap((hit) => Object.keys(hit.signals)))];
  return h(
    "ol.hits",
    hits.map((hit) => hitRow(hit, signals, scope)),
  );
}

function hitRow(hit, signals, scope) {
  const place = { view: "conversations", name: hit.conversation, message: hit.id };
  const source = hit.conversation && h("a", { href: link(place) }, hit.conversation);
  return h(
    "li.hit",
    h(
      "div",
      opener("hit-text", hit.kind, hit.id, scope, cut(hit.text, 600)),
      h("p.line", badge(hit.kind), about(hit.name ?? hit.role, source, day(hit.at))),
    ),
    explanation(hit, signals),
  );
}

function explanation(hit, signals) {
  const shares = Object.entries(hit.signals).filter(([, share]) => Math.abs(share) >= 0.005);
  shares.sort((a, b) => b[1] - a[1]);
  const gained = shares.reduce((sum, [, share]) => sum + Math.max(share, 0), 0);
  const colour = (name) => `var(--series-${signals.indexOf(name) % 8})`;
  const segment = ([name, share]) =>
    h("span", { "--colour": colour(name), "--share": (share / gained) * hit.score });
  const reason = ([name, share]) =>
    h("li", { "--colour": colour(name) }, name, " ", h("b", share.toFixed(2)));
  return h(
    "div.why",
    h("strong", { title: "Score" }, hit.score.toFixed(2)),
    h("div.meter", shares.filter(([, share]) => share > 0).map(segment)),
    h("ul.legend", { "aria-label": "Why it ranked" }, shares.map(reason)),
  );
}
