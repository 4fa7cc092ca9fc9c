// A worker thread, so that the sidecar follows its parent out even when its own thread is stuck,
// or a fork of the parent holds the pipe open.

import { parentPort, workerData } from "node:worker_threads";

const { parent, graceMs } = workerData;
const poll = setInterval(() => {
  if (process.ppid === parent) return;
  clearInterval(poll);
  parentPort?.postMessage("orphaned");
  setTimeout(() => process.kill(process.pid, "SIGKILL"), graceMs);
}, 1000);
