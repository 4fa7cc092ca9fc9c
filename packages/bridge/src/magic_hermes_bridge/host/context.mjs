// The `ctx` that Pi hands to every handler, tool and command.
//
// It has no `abort`: with one, later series report a failed render as a success. And no
// `appendCompaction`: upstream trims the list itself, so the branch stays the caller's alone.

import { notify } from "./hermes.mjs";

/**
 * @import { Json } from "./framing.mjs"
 * @typedef {{ provider: string, id: string, contextWindow: number, maxTokens: number, historianWindow?: number, seesImages?: boolean }} Model
 *
 * @typedef {object} Conversation
 * @property {string} id
 * @property {import("./messages.mjs").Entry[]} entries
 * @property {boolean} [onlyGrew]
 * @property {Model} [model]
 * @property {number | null} [tokens]
 * @property {string} [systemPrompt]
 *
 * @typedef {{ project: string, hasUI: boolean }} Place
 */

const ASSUMED_WINDOW = 128_000;
const ignore = () => {};

/** @type {Json} */
const spoken = {
  notify: (/** @type {string} */ text, /** @type {string} */ level) => notify({ text, level }),
  theme: new Proxy(
    {},
    {
      get:
        () =>
        (/** @type {string[]} */ ...args) =>
          args.at(-1),
    },
  ),
  // biome-ignore lint/suspicious/noThenProperty: keeps the proxy from passing for a promise
  then: undefined,
};
// Status lines, widgets and dialogs have nowhere to go.
const ui = new Proxy(spoken, {
  get: (known, name) => (name in known ? Reflect.get(known, name) : ignore),
});

/** @type {WeakMap<Model, Json>} */
const registries = new WeakMap();

/**
 * @param {Conversation} conversation
 * @param {Place} place
 * @returns {Json}
 */
export function createContext(conversation, { project, hasUI }) {
  const { model } = conversation;
  return {
    cwd: project,
    hasUI,
    ui,
    model,
    modelRegistry: model && registryFor(model),
    getSystemPrompt: () => conversation.systemPrompt ?? "",
    getContextUsage: () => usageOf(conversation),
    sessionManager: {
      getSessionId: () => conversation.id,
      // Upstream caches by the array's identity, so it must not see one grow.
      getBranch: () => conversation.entries.slice(),
      ...(conversation.onlyGrew && walkFromLeaf(conversation.entries)),
    },
  };
}

/**
 * With these, upstream reads only the new entries. It takes a known id to have the ancestors that
 * it had before, which a rewind can change.
 * @param {Conversation["entries"]} entries
 */
function walkFromLeaf(entries) {
  return {
    getLeafId: () => entries.at(-1)?.id ?? null,
    getEntry: (/** @type {string} */ id) => entries.findLast((entry) => entry.id === id),
  };
}

/** @param {Conversation} conversation */
function usageOf({ model, tokens = null }) {
  if (!model) return undefined;
  const { contextWindow } = model;
  return {
    tokens,
    contextWindow,
    percent: tokens === null ? null : (100 * tokens) / contextWindow,
  };
}

/**
 * Knows every model, because only Hermes can tell which of them it has a route to.
 * @param {Model} model
 */
function registryFor(model) {
  const limits = { contextWindow: model.historianWindow ?? ASSUMED_WINDOW };
  /** @type {(provider: string, id: string) => Json} */
  const find = (provider, id) =>
    provider === model.provider && id === model.id ? model : { provider, id, ...limits };
  if (!registries.has(model)) registries.set(model, { find });
  return registries.get(model);
}
