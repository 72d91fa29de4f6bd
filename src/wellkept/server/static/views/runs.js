// A procedure's runs, newest first.

import { get, numeric } from "../api.js";
import { h } from "../dom.js";
import { asText, moment, rounded } from "../format.js";
import { about, badge, expandable } from "../parts/blocks.js";
import { byId, paged } from "../parts/paging.js";
import { link } from "../place.js";

const LONGEST_OUTCOME = 2000;

export async function runs(library, id) {
  const list = await paged(["runs", library, id], (page) =>
    get("runs", { library, procedure_id: id, newest_first: true, ...byId(page) }),
  );
  const none = h("p.muted", "None yet. You see your own runs, and an administrator sees them all.");
  return h("section.card", h("h2", "Runs"), list.rows.length ? list.show(row) : none, list.more());
}

/** An error in which each "line 28" leads to that line of the version. */
export const withLineLinks = (error, version) =>
  error.split(/(?<=\(|on )line (\d+)/).map((part, index) => {
    const place = { version, against: null, line: part };
    return index % 2 ? h("a", { href: link(place) }, `line ${part}`) : part;
  });

function row({ status, version, by, at, seconds, error, violations, result }) {
  const time = [rounded(numeric(seconds) * 1000, 1), " ms"];
  const violation = (one) =>
    [one.resource_name, one.violation].filter(Boolean).map(asText).join(": ");
  const outcome = violations.length ? violations.map(violation).join("\n") : asText(result);
  return h(
    "div.run",
    { tabindex: -1 },
    h("p.line", badge(status), about(`version ${version}`, by, moment(at), time)),
    h("p.mono.gist", error ? withLineLinks(error, version) : expandable(outcome, LONGEST_OUTCOME)),
  );
}
