// Entities: a picture of what is around the chosen one, and all of its links as a list.

import { find, get, pathTo } from "../api.js";
import { h } from "../dom.js";
import { opener } from "../drawer/drawer.js";
import { asJson, asText, counted, isBlank, words } from "../format.js";
import { about, choice, empty, fields, heading, split } from "../parts/blocks.js";
import { byId, paged } from "../parts/paging.js";
import { link, settle } from "../place.js";

const MOST_DRAWN = 30;
const DEPTH_DRAWN = 3;

export default async function entities(scope, asked) {
  const list = await paged(["entities", scope], (page) =>
    get("entities", { ...scope, ...byId(page) }),
  );
  const head = heading("Entities", "People, places and things, and how they are related.");
  if (!list.rows.length) {
    const example = 'ada = memory.entities.add("Ada", type="person")';
    return [head, empty("entities", "No entities here", "An agent adds one like this:", example)];
  }
  settle(asked, { id: list.rows[0].id });
  const chosen = await find(pathTo("entities", asked.id), scope);
  const detail = chosen
    ? await around(chosen, scope)
    : empty("entities", "This entity is gone", "Choose another from the list.");
  const entry = ({ id, name, type }) => choice({ id }, id === asked.id, name, h("small", type));
  return [head, split({ label: "Entities", choices: [list.show(entry), list.more()] }, detail)];
}

async function around(entity, scope) {
  const load = (page) => get(pathTo("inspector/links", entity.id), { ...scope, ...page });
  const [near, links, { picture }] = await Promise.all([
    load({ depth: DEPTH_DRAWN, limit: MOST_DRAWN }),
    paged(["links", scope, entity.id], ({ limit, offset }) => load({ limit, offset }).then(named)),
    import("../parts/graph.js"), // Its library is large, and no other view needs it.
  ]);
  return [
    near.links.length > 0 && picture(near, entity.id, caption(near)),
    profile(entity, links, near.own_links),
  ];
}

function caption({ links, own_links }) {
  if (own_links > links.length) {
    return `The first ${links.length} of its ${counted(own_links, "link")}. The list has them all.`;
  }
  const drawn = links.length < MOST_DRAWN ? "Links" : `The nearest ${MOST_DRAWN} links`;
  return `${drawn} within ${DEPTH_DRAWN} steps.`;
}

/** The links, with an entity in place of the id at each end. */
function named({ links, entities }) {
  const ends = new Map(entities.map((entity) => [entity.id, entity]));
  return links.map((one) => ({
    ...one,
    source: ends.get(one.source),
    target: ends.get(one.target),
  }));
}

function profile(entity, links, total) {
  const end = ({ id, name }) => (id === entity.id ? name : h("a", { href: link({ id }) }, name));
  const row = ({ source, type, target, weight, properties }) =>
    h(
      "li",
      [end(source), h("span.muted", ` ${words(type)} `), end(target), " "],
      about(
        asJson(weight) !== "1.0" && `weight ${asJson(weight)}`,
        !isBlank(properties) && asText(properties),
      ),
    );
  const properties = Object.entries(entity.properties).map(([name, v]) => [name, asText(v)]);
  const aliases = entity.aliases.length ? [["also called", entity.aliases.join(", ")]] : [];
  return h(
    "section.card",
    h(
      "header",
      h("h2", entity.name),
      opener("small", { kind: "entity", id: entity.id }, "Correct or forget"),
    ),
    fields([...aliases, ...properties]),
    h("h3", counted(total, "link")),
    h("ul.links", links.show(row)),
    links.more("Show more links"),
  );
}
