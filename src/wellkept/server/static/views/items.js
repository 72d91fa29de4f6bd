// The kinds that need no view of their own.

import { get } from "../api.js";
import { h } from "../dom.js";
import { cut, day, moment } from "../format.js";
import { opener } from "../item.js";
import { KINDS } from "../kinds.js";
import { about, choice, empty, heading, paged, tabs } from "../parts.js";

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
  const { first, show } = await paged((page) =>
    get(KINDS[kind].path, { ...scope, ...page, newest_first: true }, { exact: true }),
  );
  const kinds = Object.entries(SHOWN).map(([name, [label]]) =>
    choice({ kind: name }, name === kind, label),
  );
  return [
    heading("Items", "Newest first. Open one to correct or forget it."),
    tabs("Kinds", kinds),
    first.length
      ? h(
          "div.cards",
          show((item) => itemCard(kind, item, scope)),
        )
      : empty("items", `No ${title.toLowerCase()} here`, "An agent adds one like this:", example),
  ];
}

export function itemCard(kind, item, scope) {
  const title = item.title ?? item.name ?? item.key;
  const expiry = item.expires_at && ["expires ", moment(item.expires_at)];
  return opener(
    "card",
    kind,
    item.id,
    scope,
    title && h("strong", title),
    h("span.gist", cut(KINDS[kind].gist(item), 300)),
    about(expiry ?? day(item.at ?? item.updated_at), item.category, ...(item.tags ?? [])),
  );
}
