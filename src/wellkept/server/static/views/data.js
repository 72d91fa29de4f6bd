// Taking a copy of all that a user has, and erasing it.

import { call, get, send } from "../api.js";
import { h } from "../dom.js";
import { counted, noun } from "../format.js";
import { announce, button, heading } from "../parts/blocks.js";
import { attempts, field, form } from "../parts/controls.js";
import { refresh } from "../place.js";

export default async function data({ shared }, _, { me, user, spaces }) {
  if (shared) {
    return [heading("Data", `Export the shared space ${shared}.`), exporting({ shared }, shared)];
  }
  const holdings = await get("inspector/holdings", { user });
  return [
    heading("Data", `Export or erase everything that is stored for ${user}, in every space.`),
    exporting({ user }, user),
    erasing(user, holdings, spaces, me),
  ];
}

const inventory = (counts) =>
  Object.entries(counts).map(([kind, count]) => counted(count, noun(kind)));

function exporting(scope, name) {
  const { attempt, complaint } = attempts();

  async function download() {
    announce("Exporting…");
    const href = URL.createObjectURL(await (await send("GET", "export", scope)).blob());
    h("a", { href, download: `wellkept-${name}.jsonl` }).click();
    URL.revokeObjectURL(href);
    announce("Exported");
  }

  return h(
    "section.card",
    h("h2", "Export"),
    h("p", "One file of JSON Lines, which ", h("code", "wellkept import"), " restores."),
    h(
      "div",
      button(".primary", {}, () => attempt(download), "Download the export"),
    ),
    complaint,
  );
}

function erasing(user, holdings, spaces, me) {
  const { attempt, complaint } = attempts();
  const name = h("input", { id: "erased", autocomplete: "off", autocapitalize: "off" });

  async function erase() {
    if (name.value !== user)
      throw new Error(`Nothing was erased. The name must be exactly ${user}.`);
    const removed = inventory(await call("POST", "erase", { user }));
    const report = `Erased ${user}: ${removed.join(", ") || "nothing was stored"}.`;
    const isKeyGone = me.user === user && me.credential === "key";
    if (isKeyGone) return dispatchEvent(new CustomEvent("signedout", { detail: report }));
    announce(report);
    refresh();
  }

  const going = [
    ...inventory(holdings),
    spaces.length > 0 &&
      `${counted(spaces.length, "space")}, with all history: ${spaces.join(", ")}`,
    "Their API keys",
    "Their name, results and feedback in procedures",
  ];
  const item = (text) => text && h("li", text);
  return form(
    ".card",
    {},
    () => attempt(erase),
    h("h2", "Erase"),
    h("p", "This can't be undone. It removes:"),
    h("ul.bullets", { "aria-label": "What will go" }, going.map(item)),
    h("p.muted", "Shared spaces, procedures' code, backups, and threads that have no user stay."),
    h(
      "div.options",
      field(["To confirm, type ", h("code", user)], name),
      h("button.danger.primary", "Erase for good"),
    ),
    complaint,
  );
}
