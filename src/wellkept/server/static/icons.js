import { svg } from "./dom.js";

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  profile: `${ring(12, 8, 3.5)}M5 20a7 6 0 0 1 14 0`,
  prompt: "m5 7 5 5-5 5M13 17h6",
  search: `${ring(10.5, 10.5, 6.5)}M15.5 15.5 20 20`,
  conversations:
    "M6 5h12a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2h-6l-4 4v-4H6a2 2 0 0 1-2-2V7a2 2 0 0 1 2-2z",
  items: "M6 4h12v16l-6-4-6 4z",
  entities: `${ring(6, 7, 2.5)}${ring(18, 9, 2.5)}${ring(10, 18, 2.5)}M8.5 7.5l7 1M7 9.5l2 6M16.3 11l-4.5 5`,
  facts: "M4 6h8M9 12h11M6 18h9M4 4v4M20 10v4M15 16v4",
  procedures: "m8 7-5 5 5 5M16 7l5 5-5 5M13.5 5l-3 14",
  threads: `${ring(7, 5.5, 2)}${ring(7, 18.5, 2)}${ring(17, 8, 2)}M7 7.5v9M17 10c0 4-6 3-10 6`,
  data: "M12 4v11m-4-4 4 4 4-4M5 19h14",
  policy: "M12 3 5 6v6c0 4 3 7 7 9 4-2 7-5 7-9V6zM9 12l2 2 4-4",
  users: `${ring(9, 9, 3)}M3 19a6 5 0 0 1 12 0M16 6.3a3 3 0 0 1 0 5.4M18 15a5 5 0 0 1 3 4`,
  close: "M6 6l12 12M18 6 6 18",
  problem: `${ring(12, 12, 9)}M12 7.5v5.5M12 16.5v.01`,
};

export function icon(name) {
  const attributes = { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: PATHS[name] }));
}
