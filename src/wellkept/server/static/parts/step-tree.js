// A thread's steps from left to right, with a row for each fork and each subgraph.

import { h, svg } from "../dom.js";
import { choice } from "./blocks.js";

const [COLUMN, ROW] = [54, 42];

/** Gives each step its row, newest first. A row is held until its branch meets a parent. */
function rowsOf(steps) {
  const awaited = [];
  return steps.map(({ id, parent_id }) => {
    const row = [awaited.indexOf(id), awaited.indexOf(null), awaited.length].find((n) => n >= 0);
    awaited.forEach((other, n) => other === id && (awaited[n] = null));
    awaited[row] = parent_id;
    return row;
  });
}

export function stepTree(thread, list, shown) {
  const steps = list.rows;
  const rows = rowsOf(steps);
  const centre = (index) => [(steps.length - index - 0.5) * COLUMN, (rows[index] + 0.5) * ROW];
  const indexes = new Map(steps.map((step, index) => [step.id, index]));

  function branch(step, index) {
    if (!indexes.has(step.parent_id)) return null;
    const [[x1, y1], [x2, y2]] = [centre(indexes.get(step.parent_id)), centre(index)];
    return svg("path", { d: `M${x1} ${y1}Q${x1} ${y2} ${x1 + COLUMN * 0.7} ${y2}H${x2}` });
  }

  function dot(step, index) {
    const element = choice({ checkpoint: step.id }, step === shown, String(step.step ?? "?"));
    const [x, y] = centre(index);
    Object.assign(element.style, { left: `${x}px`, top: `${y}px` });
    element.classList.toggle("inner", Boolean(step.namespace));
    element.title = [step.metadata?.source, step.namespace].filter(Boolean).join(" in ");
    return element;
  }

  const size = { width: steps.length * COLUMN, height: (Math.max(...rows) + 1) * ROW };
  return h(
    "nav.steps",
    { "aria-label": "Steps", "data-scroll": `${steps.length} steps of ${thread}` },
    list.more("Earlier"),
    h("div", svg("svg", size, steps.map(branch)), list.show(dot).reverse()),
  );
}
