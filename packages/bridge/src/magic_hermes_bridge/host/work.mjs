// Whether upstream is at work in the background. Children alone do not tell: a pass also prepares,
// backs off and publishes. It renews its lease on an interval from start to end, whereas
// upstream's schedules are intervals that do not keep the process alive.

import { setTimeout as sleep } from "node:timers/promises";
import { currentSessionId } from "./scope.mjs";

const POLL_MS = 25;

/** @type {Map<{ hasRef(): boolean }, string | null>} */
const work = new Map();

export function watchIntervals() {
  const { setInterval, clearInterval } = globalThis;
  Reflect.set(globalThis, "setInterval", (/** @type {any[]} */ ...args) => {
    const timer = Reflect.apply(setInterval, globalThis, args);
    work.set(timer, currentSessionId());
    return timer;
  });
  Reflect.set(globalThis, "clearInterval", (/** @type {NodeJS.Timeout} */ timer) => {
    work.delete(timer);
    clearInterval(timer);
  });
}

/** Counts as work until the returned function is called. */
export function trackWork() {
  const job = { hasRef: () => true };
  work.set(job, currentSessionId());
  return () => void work.delete(job);
}

/** @param {string} sessionId */
export const isWorkingFor = (sessionId) =>
  [...work].some(([job, owner]) => job.hasRef() && owner === sessionId);

/**
 * Resolves to whether the work ended in time.
 * @param {number} milliseconds
 * @param {string} [sessionId] Leaves out the work of other sessions.
 */
export async function waitForWork(milliseconds, sessionId) {
  const deadline = performance.now() + milliseconds;
  const counts = (/** @type {string | null} */ owner) =>
    !sessionId || !owner || owner === sessionId;
  while ([...work].some(([job, owner]) => job.hasRef() && counts(owner))) {
    if (performance.now() >= deadline) return false;
    await sleep(POLL_MS);
  }
  return true;
}
