// Loads upstream, which opens and migrates its store.

import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Children } from "./children.mjs";
import { createContext } from "./context.mjs";
import { Coverage } from "./coverage.mjs";
import { endQuietPeriodAfter, GUARDS, wrapped } from "./edits.mjs";
import { Extension } from "./extension.mjs";
import { hookPackage, scanUnloaded } from "./loader.mjs";
import { describe, Failure } from "./peer.mjs";
import { explainRefusal, logSize } from "./refusal.mjs";
import { Schedule } from "./schedule.mjs";
import { StoreWatch } from "./store.mjs";
import { watchIntervals } from "./work.mjs";

/**
 * @typedef {object} Settings
 * @property {string} root
 * @property {string[]} peerRoots
 * @property {string} project The one that upstream starts in.
 * @property {boolean} hasUI
 * @property {number | null} quietSeconds
 * @property {string} storePath
 * @property {string} logPath
 * @property {string} additionsDirectory
 */

// Later series return after 15 s of a slow migration, and register when it is done.
const SLOW_LOAD_MS = 14_000;
const LATE_REGISTRATION_MS = 300_000;

/** @param {Settings} settings */
export async function boot({ root, peerRoots, project, hasUI, quietSeconds, logPath, ...paths }) {
  const place = { project, hasUI };
  const log = { path: logPath, from: logSize(logPath) };
  const children = new Children();
  children.intercept();
  watchIntervals();
  const schedule = new Schedule();
  schedule.intercept();
  if (quietSeconds !== null) endQuietPeriodAfter(quietSeconds);
  hookPackage(root, peerRoots);
  const extension = await load(join(root, "dist", "index.js"));
  if (extension.schemas().length === 0) {
    const ctx = createContext({ id: "magic-hermes-handshake", entries: [] }, place);
    const refusal = await explainRefusal(extension, ctx, log);
    // Asking makes upstream try the store again, and that can succeed.
    if (extension.schemas().length === 0) throw refusal;
  }
  if (!GUARDS.every((name) => wrapped.has(name))) scanUnloaded(root);
  const { storePath, additionsDirectory } = paths;
  const coverage = new Coverage(storePath);
  const store = new StoreWatch(storePath);
  return { extension, children, schedule, place, additionsDirectory, coverage, store };
}

/** @param {{ extension: Extension, schedule: Schedule }} upstream */
export function handshake({ extension, schedule }) {
  return {
    tools: extension.schemas(),
    commands: [...extension.commands]
      .filter(([name]) => name !== "todos")
      .map(([name, { description = "" }]) => ({ name, description })),
    harnessEdit: wrapped.has("setHarness"),
    historianEdit: wrapped.has("resolveHistorianFromConfig"),
    missingGuards: GUARDS.filter((name) => !wrapped.has(name)),
    dreamer: schedule.isRunning,
  };
}

/** @param {string} path */
async function load(path) {
  const started = performance.now();
  const elapsed = () => performance.now() - started;
  const extension = await Extension.load(path).catch((error) => {
    throw new Failure("unloadable", describe(error));
  });
  const slow = elapsed() > SLOW_LOAD_MS;
  while (slow && extension.tools.size === 0 && elapsed() < LATE_REGISTRATION_MS) await sleep(200);
  return extension;
}
