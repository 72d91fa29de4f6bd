// The kinds that need no view of their own.

import { get } from "../api.js";
import { h } from "../dom.js";
import { opener } from "../drawer/drawer.js";
import { cut, day, moment } from "../format.js";
import { KINDS } from "../kinds.js";
import { about, badge, choice, empty, heading, tabs } from "../parts/blocks.js";
import { byId, paged } from "../parts/paging.js";

const SHOWN = {
  note: ["Notes", 'memory.remember("Allergic to peanuts")'],
  document: ["Documents", 'memory.documents.add(text, title="Itinerary")'],
  episode: ["Episodes", 'memory.episodes.add("booked a table", actor="assistant")'],
  rule: ["Rules", 'memory.rules.add("colleagues", when=[...], then=[...])'],
  working: ["Working values", 'memory.working.set("cart", ["strings"], ttl=3600)'],
};

export default async function items(scope, asked) {
  const kind = Object.hasOwn(SHOWN, asked.kind) ? asked.kind : "note";
  const [title, example] = SHOWN[kind];
  const list = await paged([kind, scope], (page) =>
    get(KINDS[kind].path, { ...scope, ...byId(page), newest_first: true }),
  );
  const kinds = Object.entries(SHOWN).map(([name, [label]]) =>
    choice({ kind: name }, name === kind, label),
  );
  const cards = list.show((item) => itemCard(kind, item));
  return [
    heading("Items", "Newest first. Open one to correct or forget it."),
    tabs("Kinds", kinds),
    cards.length
      ? h("div.cards", cards, list.more())
      : empty("items", `No ${title.toLowerCase()} here`, "An agent adds one like this:", example),
  ];
}

export function itemCard(kind, item) {
  const title = item.title ?? item.name ?? item.key;
  const when = item.expires_at
    ? ["expires ", moment(item.expires_at)]
    : day(item.at ?? item.updated_at);
  return opener(
    "card",
    { kind, id: item.id },
    title && h("strong", title),
    h("span.gist", cut(KINDS[kind].gist(item), 300)),
    about(item.pinned && badge("pinned"), when, item.category, ...(item.tags ?? [])),
  );
}
