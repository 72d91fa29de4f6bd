// Runs worker.mjs on Miniflare, prints its URL, and stops when its input is closed.
import { fileURLToPath } from "node:url";
import { Miniflare } from "miniflare";

const miniflare = new Miniflare({
  host: "127.0.0.1",
  port: 0,
  cf: false,
  telemetry: { enabled: false },
  modules: true,
  modulesRoot: fileURLToPath(new URL(".", import.meta.url)),
  scriptPath: fileURLToPath(new URL("worker.mjs", import.meta.url)),
  compatibilityDate: "2026-04-01",
  kvNamespaces: ["KV"],
  d1Databases: ["D1"],
});
console.log((await miniflare.ready).origin);
process.stdin.on("end", () => miniflare.dispose()).resume();
