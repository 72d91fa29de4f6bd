// Code with line numbers, and the differences between two texts.

import { h } from "../dom.js";
import { diffArrays } from "../vendor/jsdiff/diff/array.js";

// Texts that take longer than this to compare are shown as replaced outright.
const MILLISECONDS = 500;
const WORDS = new Intl.Segmenter(undefined, { granularity: "word" });

function changes(before, after) {
  const outright = [
    { removed: true, value: before },
    { added: true, value: after },
  ];
  return diffArrays(before, after, { timeout: MILLISECONDS }) ?? outright;
}

const tagOf = ({ added, removed }) => (added ? "ins" : removed ? "del" : "span");

/** As Python counts them. */
const linesOf = (text) => (text ? text.replace(/(\r\n?|\n)$/, "").split(/\r\n?|\n/) : []);

/** The numbers are drawn by the style sheet, so that they aren't copied with the code. */
const numbers = (...some) => some.map((n) => h("span.number", { "data-number": n ?? "" }));

const listing = (label, lines) =>
  h("pre.listing", { tabindex: 0, role: "group", "aria-label": label }, h("code", lines));

export function numberedCode(text, sought) {
  const line = (content, index) =>
    h(
      index + 1 === sought ? "span.row.sought" : "span.row",
      { id: `line-${index + 1}`, tabindex: index + 1 === sought && -1 },
      numbers(index + 1),
      `${content}\n`,
    );
  return listing("Code", linesOf(text).map(line));
}

export function lineDifferences(before, after) {
  let [old, current] = [0, 0];
  const line = (change, content) =>
    h(
      `${tagOf(change)}.row`,
      numbers(change.added ? null : ++old, change.removed ? null : ++current),
      h("span.sign"),
      `${content}\n`,
    );
  const lines = changes(linesOf(before), linesOf(after)).flatMap((change) =>
    change.value.map((content) => line(change, content)),
  );
  return listing("Differences", lines);
}

export function wordDifferences(before, after) {
  const wordsOf = (text) => Array.from(WORDS.segment(text), (word) => word.segment);
  const part = (change) => h(tagOf(change), change.value.join(""));
  return h("p.gist.changes", changes(wordsOf(before), wordsOf(after)).map(part));
}
