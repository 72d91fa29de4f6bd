// Recall, with each hit's score taken apart into its signals.

import { call, numeric } from "../api.js";
import { h } from "../dom.js";
import { opener } from "../drawer/drawer.js";
import { capitalised, cut, day, plural, rounded } from "../format.js";
import { KINDS } from "../kinds.js";
import { about, badge, choice, empty, heading, tabs } from "../parts/blocks.js";
import { searchBox } from "../parts/controls.js";
import { paged } from "../parts/paging.js";
import { go, link } from "../place.js";

const HITS = 20;
const SMALLEST_SHARE = 0.005;

export default async function search(scope, { q, kind }) {
  const filter = (name, label) => choice({ kind: name }, name === kind, label);
  const kinds = Object.keys(KINDS).filter((name) => KINDS[name].isRecalled);
  const filters = [
    filter(undefined, "Everything"),
    kinds.map((name) => filter(name, capitalised(plural(name)))),
  ];
  const placeholder = "Ask a question, or type a few words";
  return [
    heading("Search", "What the agent would recall, best first, and why."),
    searchBox({ label: "Search", placeholder, value: q, action: "Recall" }, (q) => go({ q })),
    q?.trim() && [tabs("Kinds", filters), await results(scope, q, kind)],
  ];
}

async function results(scope, query, kind) {
  async function load({ limit, offset }) {
    const body = { query, k: offset + limit, kinds: kind && [kind] };
    return (await call("POST", "recall", scope, body)).slice(offset);
  }
  const hits = await paged(["hits", scope, query, kind], load, { size: HITS });
  if (!hits.rows.length) {
    return empty("search", "Nothing found", "Try other words, another kind or another space.");
  }
  const signals = [...new Set(hits.rows.flatMap((hit) => Object.keys(hit.signals)))];
  const rows = hits.show((hit) => hitRow(hit, signals));
  return [h("ol.hits", rows), hits.more()];
}

function hitRow(hit, signals) {
  const place = hit.kind === "message" && KINDS.message.place(hit);
  const source = place && h("a", { href: link(place) }, hit.conversation);
  return h(
    "li.hit",
    h(
      "div",
      opener("hit-text", hit, cut(hit.text, 600)),
      h("p.line", badge(hit.kind), about(hit.name ?? hit.role, source, day(hit.at))),
    ),
    explanation(hit, signals),
  );
}

function explanation(hit, signals) {
  const shares = Object.entries(hit.signals)
    .map(([name, share]) => [name, numeric(share)])
    .filter(([, share]) => Math.abs(share) >= SMALLEST_SHARE)
    .sort((a, b) => b[1] - a[1]);
  const gained = shares.reduce((sum, [, share]) => sum + Math.max(share, 0), 0);
  const colour = (name) => `var(--series-${signals.indexOf(name) % 8})`;
  const segment = ([name, share]) =>
    h("span", { "--colour": colour(name), "--share": (share / gained) * numeric(hit.score) });
  const reason = ([name, share]) =>
    h("li", { "--colour": colour(name) }, name, " ", h("b", rounded(share, 2)));
  return h(
    "div.why",
    h("strong", rounded(hit.score, 2)),
    h("div.meter", shares.filter(([, share]) => share > 0).map(segment)),
    h("ul.legend", { "aria-label": "Why it ranked" }, shares.map(reason)),
  );
}
