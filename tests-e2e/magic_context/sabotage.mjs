// Preloaded into a sidecar. When the file named in SABOTAGE exists, the next render suffers the
// fault that the file names.

import { existsSync, readFileSync, rmSync, writeSync } from "node:fs";

const faults = {
  killed: () => process.kill(process.pid, "SIGKILL"),
  hung: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0),
  junk: () => writeSync(1, Buffer.from('{"reply": 1}\n\xff\xfe{ no line feed', "latin1")),
};

const parse = JSON.parse;
JSON.parse = (...args) => {
  const value = parse(...args);
  if (value?.method === "render" && existsSync(process.env.SABOTAGE)) {
    const fault = readFileSync(process.env.SABOTAGE, "utf8");
    rmSync(process.env.SABOTAGE);
    faults[fault]();
  }
  return value;
};
