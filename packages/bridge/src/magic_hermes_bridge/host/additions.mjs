// Text that upstream adds to a conversation once and expects the host to keep: reminders at the
// end of a tool result, and hidden nudges for the next turn. Pi keeps them in its transcript.
// Hermes' transcript takes no rendered text, so they live in a file per session, and a request
// after a restart is still the same bytes.

import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe } from "./peer.mjs";

/**
 * @import { Json } from "./framing.mjs"
 * @typedef {{ format: number, reminders: Record<string, Json[]>, nudges: Record<string, string[]>, queued: string[] }} State
 */

/** @type {State} */
const EMPTY = { format: 1, reminders: {}, nudges: {}, queued: [] };

export class Additions {
  #path;
  #state;

  /**
   * @param {string} directory
   * @param {string} sessionId
   * @param {string} [parentId] A fork starts with its parent's.
   */
  constructor(directory, sessionId, parentId) {
    this.#path = fileOf(directory, sessionId);
    const own = read(this.#path);
    const inherited = !own && parentId ? read(fileOf(directory, parentId)) : undefined;
    this.#state = own ?? inherited ?? EMPTY;
    if (inherited) this.#save({});
  }

  /** @param {string} entryId */
  remindersAfter(entryId) {
    return listAt(this.#state.reminders, entryId);
  }

  /** @param {string} entryId */
  nudgesBefore(entryId) {
    return listAt(this.#state.nudges, entryId);
  }

  /**
   * @param {string} entryId
   * @param {Json[]} parts
   */
  addReminders(entryId, parts) {
    this.#save({ reminders: { ...this.#state.reminders, [entryId]: parts } });
  }

  /** @param {string} text */
  queueNudge(text) {
    this.#save({ queued: [...this.#state.queued, text] });
  }

  /** @param {string} entryId The user message that opens the turn. */
  deliverNudges(entryId) {
    const { nudges, queued } = this.#state;
    if (queued.length > 0) this.#save({ nudges: { ...nudges, [entryId]: queued }, queued: [] });
  }

  /**
   * An addition that cannot be kept is not made.
   * @param {Partial<State>} changes
   */
  #save(changes) {
    const state = { ...this.#state, ...changes };
    const draft = `${this.#path}.${process.pid}`;
    try {
      mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
      writeFileSync(draft, JSON.stringify(state), { mode: 0o600 });
      renameSync(draft, this.#path);
      this.#state = state;
    } catch (error) {
      console.error(`could not keep a reminder: ${describe(error)}`);
    }
  }
}

/**
 * @template T
 * @param {Record<string, T[]>} lists
 * @param {string} key
 */
const listAt = (lists, key) => (Object.hasOwn(lists, key) ? lists[key] : []);

/**
 * @param {string} directory
 * @param {string} sessionId
 */
function fileOf(directory, sessionId) {
  return join(directory, `${createHash("sha256").update(sessionId).digest("hex")}.json`);
}

/**
 * Losing the file costs one miss of the provider's cache, so damage is not an error.
 * @param {string} path
 * @returns {State | undefined}
 */
function read(path) {
  try {
    const state = JSON.parse(readFileSync(path, "utf8"));
    return state.format === EMPTY.format ? { ...EMPTY, ...state } : undefined;
  } catch {
    return undefined;
  }
}
