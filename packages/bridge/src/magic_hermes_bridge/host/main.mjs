// The sidecar: a minimal Pi host for Magic Context, spoken to over stdin and stdout.

import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { Worker } from "node:worker_threads";
import { boot, handshake } from "./boot.mjs";
import { Decoder } from "./framing.mjs";
import { hermes } from "./hermes.mjs";
import { describe } from "./peer.mjs";
import { Server } from "./server.mjs";
import { waitForWork } from "./work.mjs";

// Longer than the historian's longest back-off, after which it frees its lease.
const UNWIND_MS = 10_000;

/** @type {Server | undefined} */
let server;
let stopping = false;

/** Failing upstream's children makes it release its leases through its own code. */
async function stop() {
  if (stopping) return;
  stopping = true;
  hermes.close();
  await Promise.race([Promise.all([server?.shutDown(), waitForWork(UNWIND_MS)]), sleep(UNWIND_MS)]);
  process.exit(0);
}

function followParent() {
  const workerData = { parent: process.ppid, graceMs: UNWIND_MS + 2000 };
  const watchdog = new Worker(new URL("watchdog.mjs", import.meta.url), { workerData });
  watchdog.on("message", stop).unref();
  process.stdin.on("end", stop);
  process.stdout.on("error", stop);
  process.stderr.on("error", () => {});
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, stop);
}

// Upstream starts its children by running this script again, should one ever get past `spawn`.
if (process.env.MAGIC_CONTEXT_PI_SUBAGENT === "1") {
  console.error("The magic-hermes sidecar cannot run as a Pi child.");
  process.exit(2);
}

// Left alone, V8 lets the heap grow to four times what is live.
setFlagsFromString("--heap-growing-percent=30");
followParent();
Reflect.set(process.stdout, "write", process.stderr.write.bind(process.stderr));
// One failed background job must not take every conversation with it.
process.on("unhandledRejection", (error) => console.error(`unhandled: ${describe(error)}`));

hermes.methods.hello = async (settings) => {
  const upstream = await boot(settings);
  server = new Server(upstream);
  hermes.methods = server.methods();
  return handshake(upstream);
};

const decoder = new Decoder();
process.stdin.on("data", (/** @type {Buffer} */ chunk) => {
  for (const frame of decoder.feed(chunk)) hermes.receive(frame);
});
