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

/** A number from an answer, to calculate with. */
export const numeric = (value) => Number(value.rawJSON ?? value);

export function queryString(parameters) {
  return new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null));
}

export async function send(method, path, parameters = {}, body = undefined) {
  const response = await fetch(`v1/${path}?${queryString(parameters)}`, {
    method,
    headers: { Authorization: `Bearer ${session.token()}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  }).catch(() => {
    throw new Error("The server does not answer. Is wellkept serve still running?");
  });
  if (response.ok) return response;
  const { status } = response;
  const isOurs = response.headers.get("Content-Type") === "application/json";
  const message = isOurs ? (await response.json()).error.message : `The answer was ${status}.`;
  if (status === 401) dispatchEvent(new CustomEvent("signedout", { detail: message }));
  throw Object.assign(new Error(message), { status });
}

export async function call(...request) {
  const text = await (await send(...request)).text();
  return text ? parseExactly(text) : null;
}

export const get = (path, parameters) => call("GET", path, parameters);

/** Like `get`, but null for what is not there. */
export const find = (path, parameters) =>
  get(path, parameters).catch((error) => (error.status === 404 ? null : Promise.reject(error)));

export const pathTo = (collection, id) => `${collection}/${encodeURIComponent(id)}`;
