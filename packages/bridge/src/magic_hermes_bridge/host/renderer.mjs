// Turns upstream's output into the difference from the render before it.

import { batches } from "./framing.mjs";
import { copy, textParts } from "./messages.mjs";

/**
 * @import { Json } from "./framing.mjs"
 * @import { Additions } from "./additions.mjs"
 */

// Upstream carries a field that it does not know through to its output.
const BACK_POINTER = "magicHermesEntry";

/**
 * What the `context` event takes. Upstream edits it in place.
 * @param {import("./messages.mjs").Entry[]} entries
 */
export function contextMessages(entries) {
  return entries.map(({ id, message }) => Object.assign(copy(message), { [BACK_POINTER]: id }));
}

/**
 * A nudge goes before its turn's user message, which must stay the last instruction.
 * @param {Json[]} messages
 * @param {Pick<Additions, "nudgesBefore">} additions
 */
export function* renderedMessages(messages, additions) {
  for (const { [BACK_POINTER]: entry = null, ...message } of messages) {
    for (const nudge of entry === null ? [] : additions.nudgesBefore(entry)) {
      const { timestamp } = message;
      yield { entry: null, message: { role: "user", content: textParts(nudge), timestamp } };
    }
    yield { entry, message };
  }
}

export class Renderer {
  #serial = 0;
  /** @type {Map<string, number>} */
  #positions = new Map();
  /** @type {string | undefined} */
  #systemPrompt;

  /**
   * Sends each message, or its position in the render numbered `base` if it was there.
   * @param {{ systemPrompt: string, messages: Iterable<Json> }} render
   * @param {number | null} base The render that the caller holds; a late reply never reached it.
   * @param {(items: unknown[]) => void} sendPart
   */
  send({ systemPrompt, messages }, base, sendPart) {
    const shared = base === this.#serial;
    const previous = shared ? this.#positions : new Map();
    const samePrompt = shared && systemPrompt === this.#systemPrompt;
    const serial = ++this.#serial;
    this.#positions = new Map();
    this.#systemPrompt = systemPrompt;
    /** @type {[unknown, number][]} */
    const items = [...messages].map((message, position) => {
      const json = JSON.stringify(message);
      this.#positions.set(json, position);
      return previous.has(json) ? [previous.get(json), 8] : [message, json.length];
    });
    for (const batch of batches(items)) sendPart(batch);
    return { serial, systemPrompt: samePrompt ? null : systemPrompt };
  }
}
