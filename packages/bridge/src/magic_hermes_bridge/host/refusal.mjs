// Why upstream loaded and registered no tools.

import { readFileSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "./peer.mjs";

/** @import { Json } from "./framing.mjs" */

const LOG_FLUSH_MS = 700;

/** @param {string} logPath */
export const logSize = (logPath) => statSync(logPath, { throwIfNoEntry: false })?.size ?? 0;

/**
 * @param {import("./extension.mjs").Extension} extension
 * @param {Json} ctx
 * @param {{ path: string, from: number }} log
 */
export async function explainRefusal(extension, ctx, log) {
  let reason;
  try {
    await extension.emit("context", { messages: [] }, ctx);
  } catch (error) {
    reason = /** @type {Json} */ (error).reason;
  }
  // With `fail_closed_blocking: false` or compaction off, only the log says.
  if (!reason) await sleep(LOG_FLUSH_MS);
  if (!reason && logSize(log.path) > log.from) {
    reason = reasonInLog(readFileSync(log.path).subarray(log.from).toString());
  }
  if (!reason) return new Failure("disabled", "Magic Context registered no tools.");
  return new Failure("refused", "Magic Context refused its store.", { reason });
}

/**
 * The `reason` that upstream would have thrown.
 * @param {string} log
 */
export function reasonInLog(log) {
  const line = log.match(/storage (?:fatal:|unavailable) (.*)/)?.[1];
  if (!line) return undefined;
  const fence = line.match(/v(\d+) is newer than .*?max v(\d+)/);
  const behind = line.match(/migration v(\d+) to v(\d+)/);
  const holders = [...line.matchAll(/confirmed (.+?) PID (\d+)/g)];
  const blockingProcesses = holders.map(([, kind, pid]) => ({ kind, pid: Number(pid) }));
  const [, persistedVersion, supportedVersion] = (fence ?? behind ?? []).map(Number);
  const kind = fence ? "schema_fence" : holders.length > 0 ? "migration_guard" : "storage_failure";
  return { kind, persistedVersion, supportedVersion, blockingProcesses, cause: line };
}
