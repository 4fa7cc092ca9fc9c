// Stands in for Magic Context at start-up: it raises the lane unless a recorded server is alive.

import { globSync, readFileSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";

const LATEST_SUPPORTED_VERSION = 79;
const data = process.env.XDG_DATA_HOME ?? `${process.env.HOME}/.local/share`;
const folder = `${data}/cortexkit/magic-context`;

function isAlive({ pid }) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

function refusal() {
  try {
    const files = globSync("rpc/*/port-*.json", { cwd: folder });
    const records = files.map((file) => JSON.parse(readFileSync(`${folder}/${file}`, "utf8")));
    const blockingProcesses = records.filter(isAlive).map(({ pid }) => ({ kind: "process", pid }));
    return blockingProcesses.length ? { kind: "migration_guard", blockingProcesses } : undefined;
  } catch {
    return { kind: "storage_failure", cause: "a record is unreadable" };
  }
}

export default function (pi) {
  const reason = refusal();
  if (reason) {
    pi.on("context", () => {
      throw Object.assign(new Error("refused"), { reason });
    });
    return;
  }
  const store = new DatabaseSync(`${folder}/context.db`, { timeout: 60_000 });
  store.exec(`INSERT INTO schema_migrations VALUES (${LATEST_SUPPORTED_VERSION})`);
  store.close();
  pi.registerTool({ name: "ctx_search", description: "", parameters: { type: "object" } });
}
