// Calls the REST API as any client does. The token lasts as long as the tab, and is never a cookie.

export const session = {
  token: () => sessionStorage.getItem("token"),
  start: (token) => sessionStorage.setItem("token", token),
  end: () => sessionStorage.removeItem("token"),
};

/** Keeps as written the numbers that JavaScript would change, such as 1.0 and big integers. */
export function parseExactly(text) {
  return JSON.parse(text, (_, value, { source } = {}) =>
    typeof value === "number" && source && source !== String(value) ? JSON.rawJSON(source) : value,
  );
}

export function queryString(parameters) {
  return new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null));
}

export async function call(method, path, parameters = {}, { body, exact } = {}) {
  const response = await fetch(`v1/${path}?${queryString(parameters)}`, {
    method,
    headers: { Authorization: `Bearer ${session.token()}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  }).catch(() => {
    throw new Error("The server does not answer. Is wellkept serve still running?");
  });
  const text = await response.text();
  if (response.ok) return text ? (exact ? parseExactly : JSON.parse)(text) : null;
  const isOurs = response.headers.get("Content-Type") === "application/json";
  const message = isOurs ? JSON.parse(text).error.message : `The answer was ${response.status}.`;
  if (response.status === 401) dispatchEvent(new CustomEvent("signedout", { detail: message }));
  throw new Error(message);
}

export const get = (path, parameters, options) => call("GET", path, parameters, options);

export const pathTo = (collection, id) => `${collection}/${encodeURIComponent(id)}`;
