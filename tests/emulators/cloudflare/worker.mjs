// The routes of Cloudflare's REST API that wellkept uses, served from real KV and D1 bindings.
// It adds the limits that Miniflare lacks, and faults that a test asks for at /control.

const DEFAULTS = {
  token: null,
  id: null, // Of the one namespace, and of the one database.
  latency: 0, // Milliseconds added to each request.
  throttled: 0, // How many of the next requests get a 429.
  stale: false, // While true, changes to KV are accepted but can't be seen.
  emptyPages: false, // Whether an empty page comes before each page of a listing.
  oneWriteASecond: true,
};
const ROUTE = /^\/client\/v4\/accounts\/\w+\/(storage\/kv\/namespaces|d1\/database)\/([\w-]+)\/(.+)$/;

let settings = { ...DEFAULTS };
let requests = [];
const unseen = [];
const writtenAt = new Map();

const success = (result, more) =>
  Response.json({ success: true, errors: [], messages: [], result, ...more });
const failure = (status, code, message, headers) =>
  Response.json(
    { success: false, errors: [{ code, message }], messages: [], result: null },
    { status, headers },
  );

async function change(changes) {
  const refused = [];
  for (const [key, apply] of changes) {
    if (settings.oneWriteASecond && Date.now() - writtenAt.get(key) < 1000) {
      refused.push(key);
      continue;
    }
    writtenAt.set(key, Date.now());
    if (settings.stale) unseen.push(apply);
    else await apply();
  }
  const done = changes.length - refused.length;
  return success({ successful_key_count: done, unsuccessful_keys: refused });
}

const KV_ROUTES = {
  "PUT bulk": ({ KV }, pairs) =>
    change(
      pairs.map(({ key, value, expiration_ttl }) => [
        key,
        () => KV.put(key, value, { expirationTtl: expiration_ttl }),
      ]),
    ),
  "POST bulk/delete": ({ KV }, keys) => change(keys.map((key) => [key, () => KV.delete(key)])),
  "POST bulk/get": async ({ KV }, { keys }) =>
    success({ values: Object.fromEntries(await KV.get(keys)) }),
  "GET keys": async ({ KV }, _, query) => {
    const [limit, cursor] = [Number(query.get("limit") ?? 1000), query.get("cursor") ?? ""];
    if (limit < 10) return failure(400, 10028, "limit argument must be at least 10");
    if (settings.emptyPages && !cursor.startsWith("!")) {
      return success([], { result_info: { count: 0, cursor: `!${cursor}` } });
    }
    const prefix = query.get("prefix");
    const page = await KV.list({ prefix, limit, cursor: cursor.replace("!", "") });
    const result_info = { count: page.keys.length, cursor: page.cursor ?? "" };
    return success(page.keys, { result_info });
  },
};

const D1_ROUTES = {
  "POST query": async ({ D1 }, { sql, params = [] }) => {
    if (params.length > 100) throw new Error("too many SQL variables: SQLITE_ERROR");
    if (params.some((value) => typeof value !== "string")) throw new Error("params must be text");
    if (params.join("").length > 2_000_000) throw new Error("string or blob too big");
    return success(await D1.batch(sql.split(";").map((one) => D1.prepare(one).bind(...params))));
  },
};

async function control(env, { reset, ...changes }) {
  if (reset) {
    settings = { ...DEFAULTS };
    unseen.length = 0;
    writtenAt.clear();
    for (let keys; (keys = (await env.KV.list()).keys).length; ) {
      await Promise.all(keys.map((key) => env.KV.delete(key.name)));
    }
    await env.D1.exec("DROP TABLE IF EXISTS wellkept_checkpoints");
  }
  Object.assign(settings, changes);
  while (!settings.stale && unseen.length) await unseen.shift()();
  const served = requests;
  requests = [];
  return Response.json(served);
}

export default {
  async fetch(request, env) {
    const url = new URL(request.url);
    const body = request.method === "GET" ? null : await request.json();
    if (url.pathname === "/control") return control(env, body);

    const [, service, id, path] = ROUTE.exec(url.pathname) ?? [];
    const isD1 = service === "d1/database";
    const name = `${request.method} ${path}`;
    const route = (isD1 ? D1_ROUTES : KV_ROUTES)[name];
    requests.push(name);
    if (settings.latency) await scheduler.wait(settings.latency);
    if (!route) return failure(404, 7000, "No route for that URI");
    if (request.headers.get("authorization") !== `Bearer ${settings.token}`) {
      return failure(401, 10000, "Authentication error");
    }
    if (settings.throttled > 0) {
      settings.throttled -= 1;
      return failure(429, 971, "Please wait and consider throttling your request speed");
    }
    if (id !== settings.id) {
      return isD1
        ? failure(404, 7404, `The database ${id} could not be found`)
        : failure(404, 10013, "namespace not found");
    }
    try {
      return await route(env, body, url.searchParams);
    } catch (error) {
      const status = /failed: 413/.test(error.message) ? 413 : 400;
      return failure(status, isD1 ? 7500 : 10001, error.message);
    }
  },
};
