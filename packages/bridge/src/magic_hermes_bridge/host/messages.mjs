// Pi's message and entry shapes.

/**
 * @import { Json } from "./framing.mjs"
 * @typedef {{ id: string, timestamp: number, message: Json, live?: boolean }} HostEntry
 * @typedef {{ type: string, id: string, parentId: string | null, timestamp: string, message: Json }} Entry
 */

export const NO_USAGE = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0 };

/**
 * @param {HostEntry} entry
 * @param {{ id: string }} [parent]
 * @returns {Entry}
 */
export function toPiEntry({ id, timestamp, message }, parent) {
  message.timestamp = timestamp;
  // Upstream replays text from SQLite, where a lone surrogate changes. Changing it here keeps
  // the first request the same as the next.
  if (typeof message.content === "string") message.content = message.content.toWellFormed();
  for (const part of Array.isArray(message.content) ? message.content : []) {
    if (typeof part?.text === "string") part.text = part.text.toWellFormed();
  }
  const parentId = parent?.id ?? null;
  return { type: "message", id, parentId, timestamp: new Date(timestamp).toISOString(), message };
}

/**
 * A deep copy that shares its strings. structuredClone would copy the whole conversation's text.
 * @template T
 * @param {T} value
 * @returns {T}
 */
export function copy(value) {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return /** @type {T} */ (value.map(copy));
  const result = { ...value };
  for (const key in result) result[key] = copy(result[key]);
  return result;
}

/** @param {unknown} content A string, or a list of parts. */
export function textOf(content) {
  if (!Array.isArray(content)) return String(content ?? "");
  return content.flatMap((part) => (part?.type === "text" ? [part.text] : [])).join("\n");
}

/** @param {string} text */
export const textParts = (text) => [{ type: "text", text }];
