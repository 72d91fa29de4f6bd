// Draws entities and their links. Each label gets a box in the layout, so none hides another.

import { h, svg } from "../dom.js";
import { cut, words } from "../format.js";
import { link } from "../place.js";
import { Graph, layout } from "../vendor/dagre/dagre.esm.js";

const LONGEST_LABEL = 24;
const [NODE, EDGE] = [
  { font: "600 13px", height: 28, padding: 24 },
  { font: "11px", height: 14, padding: 6 },
];

const ruler = new OffscreenCanvas(0, 0).getContext("2d");

function box(text, { font, height, padding }) {
  const label = cut(text, LONGEST_LABEL);
  ruler.font = `${font} ${getComputedStyle(document.body).fontFamily}`;
  return { label, text, width: ruler.measureText(label).width + padding, height };
}

export function picture({ entities, links }, chosen, caption) {
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ rankdir: "LR", nodesep: 8, edgesep: 6, ranksep: 44, marginx: 8, marginy: 8 });
  // The library keys plain objects by name, so it is given numbers rather than stored ids.
  const numbers = new Map(entities.map((entity, number) => [entity.id, `n${number}`]));
  for (const entity of entities) {
    graph.setNode(numbers.get(entity.id), { ...box(entity.name, NODE), entity });
  }
  links.forEach(({ source, target, type }, number) => {
    const edge = { ...box(words(type), EDGE), labelpos: "c", ends: [source, target] };
    graph.setEdge(numbers.get(source), numbers.get(target), edge, `e${number}`);
  });
  layout(graph);

  const types = [...new Set(entities.map((entity) => entity.type))];
  const colour = (type) => `var(--series-${types.indexOf(type) % 8})`;
  const edges = graph.edges().map((key) => graph.edge(key));
  const nodes = graph.nodes().map((key) => graph.node(key));
  const state = ({ ends }) => (ends.includes(chosen) ? "edge near" : "edge");
  const path = ({ ends: [source, target], points, ...place }) =>
    source === target ? loop(graph.node(numbers.get(source)), place) : arrow(points);
  const { width, height } = graph.graph();
  const drawing = svg(
    "svg",
    { width, height },
    edges.map((edge) => svg("path", { class: state(edge), d: path(edge) })),
    edges.map((edge) => svg("g", { class: state(edge) }, label(edge))),
    nodes.map((one) => node(one, one.entity.id === chosen, colour(one.entity.type))),
  );
  const key = (type) => h("li", { "--colour": colour(type) }, type ?? "no type");
  return h(
    "figure.card.graph",
    h("nav", { "aria-label": "Picture", "data-scroll": `picture of ${chosen}` }, drawing),
    h("figcaption.line", h("ul.legend", types.map(key)), h("small", caption)),
  );
}

const label = ({ x, y, label, text }) => [svg("text", { x, y }, label), svg("title", {}, text)];

function node(laidOut, isChosen, colour) {
  const { x, y, width, height, entity } = laidOut;
  const { id, name } = entity;
  return svg(
    "a",
    {
      id: `node-${id}`,
      class: "node",
      href: link({ id }),
      "aria-label": name,
      "aria-current": isChosen && "true",
      "--colour": colour,
    },
    svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: height / 2 }),
    label(laidOut),
  );
}

/** A path from the foot of a node to its label, which is laid out below it, and back. */
function loop({ x, y, height }, label) {
  const foot = y + height / 2;
  const out = `M${x - 6} ${foot}Q${x - 20} ${label.y} ${label.x} ${label.y}`;
  return `${out}Q${x + 20} ${label.y} ${x + 6} ${foot}m-1 6l1 -6l6 2`;
}

/** A path through the points, level at each of them, with a head at the last. */
function arrow(points) {
  const curves = points.slice(1).map(({ x, y }, index) => {
    const from = points[index];
    const middle = (from.x + x) / 2;
    return `C${middle} ${from.y} ${middle} ${y} ${x} ${y}`;
  });
  const back = points.at(-1).x > points.at(-2).x ? -6 : 6;
  return `M${points[0].x} ${points[0].y}${curves.join("")}m${back} -4l${-back} 4l${back} 4`;
}
