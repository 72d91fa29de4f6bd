import { session } from "./api.js";
import { UNNAMED_STORE } from "./commands.js";
import { h } from "./dom.js";
import { brand, code } from "./parts/blocks.js";
import { refresh } from "./place.js";

/** Takes the token from a sign-in link, and out of the address bar and the history, if any. */
export function acceptLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return false;
  session.start(token);
  history.replaceState(null, "", location.pathname);
  return true;
}

export function signInPage(complaint) {
  const input = h("input", {
    id: "token",
    type: "password",
    placeholder: "wk_…",
    required: true,
    pattern: "\\s*[!-~]+\\s*",
    autocomplete: "off",
    "data-start": true,
  });

  function onsubmit(event) {
    event.preventDefault();
    session.start(input.value.trim());
    refresh();
  }

  const form = h(
    "form.card",
    { onsubmit },
    h("h1", "Sign in"),
    h("p.muted", "Open the link that the server printed when it started, or use an API key."),
    h("div.field", h("label", { for: "token" }, "API key or token"), input),
    h("p.complaint", { role: "alert" }, complaint),
    h("button.primary", "Sign in"),
  );
  const hint = [
    h("p.muted", "No key yet? Make one, with the --db that the server was started with:"),
    code(`wellkept keys create --admin --db ${UNNAMED_STORE}`),
  ];
  return h("main.sign-in", brand(), form, hint);
}
