// Entities as a picture: all of them if they are few, else those around the chosen one.

import { get, pathTo } from "../api.js";
import { arrange } from "../arrange.js";
import { h, svg } from "../dom.js";
import { asText, cut, words } from "../format.js";
import { opener } from "../item.js";
import { choice, empty, fields, heading, paged, split } from "../parts.js";
import { link } from "../place.js";

const MOST_DRAWN = 30;
const RADIUS = 15;

export default async function entities(scope, asked) {
  const { first, show } = await paged((page) => get("entities", { ...scope, ...page }));
  const head = heading("Entities", "People, places and things, and how they are related.");
  if (!first.length) {
    const example = 'ada = memory.entities.add("Ada", type="person")';
    return [head, empty("entities", "No entities here", "An agent adds one like this:", example)];
  }
  const chosen = await get(pathTo("entities", asked.id ?? first[0].id), scope).catch(
    () => first[0],
  );
  const drawn = first.length <= MOST_DRAWN ? first : await around(chosen, scope);
  const linksOf = (entity) => get(`${pathTo("entities", entity.id)}/links`, scope);
  const found = await Promise.all(drawn.map(linksOf));
  const links = found.flatMap((some, n) => some.filter((one) => one.source === drawn[n].id));
  const entry = ({ id, name, type }) => choice({ id }, id === chosen.id, name, h("small", type));
  const detail = [picture(drawn, links, chosen), profile(chosen, drawn, links, scope)];
  return [head, split("Entities", show(entry), detail)];
}

async function around(entity, scope) {
  const near = await get(`${pathTo("entities", entity.id)}/neighbours`, { ...scope, depth: 2 });
  return [entity, ...near].slice(0, MOST_DRAWN);
}

function picture(entities, links, chosen) {
  const numbers = new Map(entities.map((entity, number) => [entity.id, number]));
  const shown = links.filter(({ source, target }) => source !== target && numbers.has(target));
  const ends = ({ source, target }) => [numbers.get(source), numbers.get(target)];
  const isUpright = innerWidth < 760;
  const [width, height] = isUpright ? [360, 560] : [760, 420];
  const points = arrange(entities.length, shown.map(ends))
    .map((point) => (isUpright ? point.reverse() : point))
    .map(([x, y]) => [55 + x * (width - 110), 30 + y * (height - 80)]);
  const types = [...new Set(entities.map((entity) => entity.type))];
  const colour = (type) => `var(--series-${types.indexOf(type) % 8})`;

  const edge = (one) => {
    const isNear = [one.source, one.target].includes(chosen.id);
    return arrow(...ends(one).map((number) => points[number]), one.type, isNear);
  };
  const node = ({ id, name, type }, number) =>
    svg(
      "a",
      {
        id: `node-${id}`,
        class: id === chosen.id ? "node chosen" : "node",
        href: link({ id }),
        transform: `translate(${points[number]})`,
        "--colour": colour(type),
      },
      svg("circle", { r: RADIUS }),
      svg("text", { class: "initial", y: 4.5, "aria-hidden": "true" }, [...name][0]),
      svg("text", { y: RADIUS + 17 }, cut(name, 18)),
    );
  const key = (type) => h("li", { "--colour": colour(type) }, type ?? "no type");
  return h(
    "figure.card.graph",
    svg("svg", { viewBox: `0 0 ${width} ${height}` }, shown.map(edge), entities.map(node)),
    h("ul.legend", types.map(key)),
  );
}

function arrow([x1, y1], [x2, y2], label, isNear) {
  const tip = Math.hypot(x2 - x1, y2 - y1) - RADIUS - 4;
  const degrees = (Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI;
  return svg(
    "g",
    { class: isNear ? "edge near" : "edge" },
    svg("path", {
      d: `M${RADIUS + 4} 0H${tip}m-6 -4l6 4l-6 4`,
      transform: `translate(${x1} ${y1}) rotate(${degrees})`,
    }),
    svg("text", { x: (x1 + x2) / 2, y: (y1 + y2) / 2 + 4 }, cut(words(label), 18)),
  );
}

function profile(entity, drawn, links, scope) {
  const names = new Map(drawn.map(({ id, name }) => [id, name]));
  const end = (id) =>
    id === entity.id ? entity.name : h("a", { href: link({ id }) }, names.get(id));
  const relations = links
    .filter(({ source, target }) => names.has(target) && [source, target].includes(entity.id))
    .map((one) =>
      h("div", end(one.source), h("span.muted", ` ${words(one.type)} `), end(one.target)),
    );
  const properties = Object.entries(entity.properties).map(([name, v]) => [name, asText(v)]);
  const aliases = entity.aliases.length ? [["also called", entity.aliases.join(", ")]] : [];
  return h(
    "section.card",
    h(
      "header",
      h("h2", entity.name),
      opener("small", "entity", entity.id, scope, "Correct or forget"),
    ),
    fields([...aliases, ...properties, ["links", relations.length ? relations : "None yet"]]),
  );
}
