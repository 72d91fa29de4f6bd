// For administrators: everyone who has something stored.

import { get } from "../api.js";
import { h } from "../dom.js";
import { empty, heading } from "../parts/blocks.js";
import { searchBox } from "../parts/controls.js";
import { paged } from "../parts/paging.js";
import { go, link } from "../place.js";

export const usersStarting = (starting, { limit, last }) =>
  get("inspector/users", { starting, limit, after: last });

export default async function users(_, { starting }) {
  const list = await paged(["users", starting], (page) => usersStarting(starting, page));
  const card = (user) =>
    h("a.card", { href: link({ view: "profile", user, space: null, shared: null }) }, user);
  const box = { label: "Start of a name", value: starting, action: "Find" };
  return [
    heading("Users", "Everyone who has something stored, by name."),
    searchBox(box, (text) => go({ starting: text })),
    list.rows.length
      ? h("div.cards.names", list.show(card), list.more())
      : empty("users", "No users found", "Capitals matter in a name."),
  ];
}
