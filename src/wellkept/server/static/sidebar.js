// Choosing a user, a space and a view.

import { h, replace } from "./dom.js";
import { capitalised } from "./format.js";
import { icon } from "./icons.js";
import { brand, button } from "./parts/blocks.js";
import { form, option, picker } from "./parts/controls.js";
import { go, link } from "./place.js";
import { usersStarting } from "./views/users.js";

const SUGGESTIONS = 10;

export function sidebar(names, view, scope, reader, signOut) {
  const entry = (name) =>
    h(
      "a",
      { id: `view-${name}`, href: link({ view: name }), "aria-current": name === view && "page" },
      icon(name),
      capitalised(name),
    );
  return h(
    "aside.sidebar",
    brand(),
    h("div.pickers", userBox(view, reader), spacePicker(view, scope, reader)),
    h("nav.views", { "aria-label": "Views" }, names.map(entry)),
    h("footer", h("a", { href: "docs" }, "API docs"), button(".quiet", {}, signOut, "Sign out")),
  );
}

/** Takes any name, since there may be too many users for a list. */
function userBox(view, { me, user }) {
  const suggestions = h("datalist", { id: "suggested-users" });
  const open = () => go({ view, user: input.value, space: null, shared: null });

  async function oninput({ inputType }) {
    const isSuggestion = [undefined, "insertReplacementText"].includes(inputType);
    if (isSuggestion) return open();
    const typed = input.value;
    const names = await usersStarting(typed, { limit: SUGGESTIONS }).catch(() => []);
    const options = names.map((name) => option(name));
    if (typed === input.value) replace(suggestions, options);
  }

  const input = h("input", {
    id: "pick-User",
    value: user,
    list: suggestions.id,
    required: true,
    readonly: me.user !== null,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    onfocus: () => input.select(),
    oninput,
  });
  return form(".picker", {}, open, h("label", { for: input.id }, "User"), input, suggestions);
}

function spacePicker(view, scope, { me, spaces, shared }) {
  const value = (space, shared) => JSON.stringify({ space, shared });
  const group = (label, names, valueOf) => {
    const options = [...new Set(names)].filter(Boolean).map((name) => option(valueOf(name), name));
    return options.length > 0 && h("optgroup", { label }, options);
  };
  const own = [...(spaces.length ? spaces : ["default"]), scope.space];
  const options = [
    group("This user's", own, (name) => value(name, null)),
    group("Shared", [...shared, ...me.write, scope.shared], (name) => value(null, name)),
  ];
  const chosen = value(scope.space ?? null, scope.shared ?? null);
  return picker("Space", options, chosen, (picked) => go({ view, ...JSON.parse(picked) }));
}
