// A prompt's exact text, with a way from each line to the items that it quotes.

import { h } from "../dom.js";
import { opener } from "../drawer/drawer.js";
import { counted, cut, words } from "../format.js";
import { about, announce, button } from "./blocks.js";

export function promptLines(title, { lines, tokens }) {
  const text = lines.map((line) => line.text).join("\n");
  // The clipboard is missing on a page that is served over plain HTTP to another machine.
  const copy = () => navigator.clipboard.writeText(text).then(() => announce("Copied"));
  return h(
    "section.card.prompt",
    h(
      "header",
      h(
        "div",
        h("h2", title),
        about(`about ${counted(tokens, "token")}`, "a line's label opens its source"),
      ),
      navigator.clipboard && button(".small", {}, copy, "Copy"),
    ),
    h("ol", lines.map(row)),
  );
}

function row({ text, sources }) {
  return h(sources.length ? "li.quoted" : "li", h("samp", text), h("span", sources.map(source)));
}

function source(hit) {
  const label = hit.shared ? `${words(hit.kind)} in ${hit.space}` : words(hit.kind);
  const chip = opener("badge", hit, label);
  chip.dataset.name = hit.kind;
  chip.ariaLabel = chip.title = `Open ${label}: ${cut(hit.text, 80)}`;
  return chip;
}
