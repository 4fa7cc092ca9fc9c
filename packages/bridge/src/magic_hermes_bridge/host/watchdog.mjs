// A worker thread, so that the sidecar follows its parent out even when its own thread is stuck,
// or a fork of the parent holds the pipe open. Its heartbeat tells the parent a sidecar that is
// busy from one that has been stopped.

import { writeSync } from "node:fs";
import { parentPort, workerData } from "node:worker_threads";

const STDERR = 2;
const { parent, graceMs } = workerData;

function isOrphaned() {
  try {
    writeSync(STDERR, "\0");
    // Windows keeps naming a parent that has gone.
    if (process.platform === "win32") process.kill(parent, 0);
  } catch (error) {
    if (/** @type {NodeJS.ErrnoException} */ (error).code !== "EAGAIN") return true;
  }
  return process.ppid !== parent;
}

const poll = setInterval(() => {
  if (!isOrphaned()) return;
  clearInterval(poll);
  parentPort?.postMessage("orphaned");
  setTimeout(() => process.kill(process.pid, "SIGKILL"), graceMs);
}, 500);
