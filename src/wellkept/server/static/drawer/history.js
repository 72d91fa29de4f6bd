// An item's revisions, newest first, each with what it changed.

import { get } from "../api.js";
import { h } from "../dom.js";
import { asJson, moment, words } from "../format.js";
import { about, button } from "../parts/blocks.js";
import { lineDifferences, wordDifferences } from "../parts/differences.js";

const PAGE = 10;
// The store works these out, so they are no part of an edit.
const DERIVED = ["id", "created_at", "updated_at", "position", "ended_at", "message_ids"];

/** `restore` makes the handler that restores a revision, for those who may. */
export async function history(path, scope, restore) {
  const revisions = (await get(`${path}/history`, scope)).reverse();
  if (revisions.length < 2) {
    const advice =
      "No earlier revision is kept. An edit leaves one while the policy keeps history.";
    return h("section.history", h("h3", "History"), h("p.muted", advice));
  }

  function action({ number }, index) {
    if (index === 0) return button(".small", {}, restore(revisions[1].number), "Undo");
    return button(
      ".small",
      { "aria-label": `Restore revision ${number}` },
      restore(number),
      "Restore",
    );
  }

  function entry(revision, index) {
    const { number, at, by, item } = revision;
    const before = revisions[index + 1]?.item;
    return h(
      "article.revision",
      { tabindex: -1 },
      h(
        "div.line",
        h("b", `Revision ${number}`),
        about(moment(at), by && `by ${by}`),
        restore && action(revision, index),
      ),
      before ? differences(before, item) : h("p.muted", "The earliest that is kept."),
    );
  }

  function page(start) {
    const entries = revisions.slice(start, start + PAGE).map((one, n) => entry(one, start + n));
    if (start + PAGE >= revisions.length) return entries;
    const extend = () => {
      const added = page(start + PAGE);
      more.replaceWith(...added);
      added[0].focus();
    };
    const more = button(".more", {}, extend, "Show earlier revisions");
    return [...entries, more];
  }

  return h("section.history", h("h3", "History"), page(0));
}

function differences(before, after) {
  const isText = (value) => value === null || typeof value === "string";
  const difference = (old, current) =>
    isText(old) && isText(current)
      ? wordDifferences(old ?? "", current ?? "")
      : lineDifferences(asJson(old), asJson(current));
  return Object.keys(after)
    .filter((name) => !DERIVED.includes(name) && asJson(before[name]) !== asJson(after[name]))
    .map((name) => h("div", h("small", words(name)), difference(before[name], after[name])));
}
