// The edits made to upstream's code as it loads, for what its API and settings cannot express.
// Each puts one of our functions around one of upstream's. Nothing on disk changes.

import { currentSession, mayUseUserProfile, scope } from "./scope.mjs";

export const PLACEHOLDER_MODEL = "magic-hermes/historian";
const HISTORIAN_WAIT_MS = 30_000;
const REGISTRY = "magic-hermes.wrappers";

let quietUntil = Number.POSITIVE_INFINITY;

/** @param {number} seconds */
export function endQuietPeriodAfter(seconds) {
  quietUntil = Date.now() + seconds * 1000;
}

/**
 * @param {(...args: any[]) => any} original
 * @param {any[]} args
 */
const forOwners = (original, ...args) => (mayUseUserProfile() ? original(...args) : []);

/** @type {Record<string, (original: (...args: any[]) => any, ...args: any[]) => unknown>} */
const wrappers = {
  setHarness: (original) => original("hermes"),

  // Upstream has no historian without a configured model, and Hermes always has a route for one.
  resolveHistorianFromConfig(original, config, ...rest) {
    const resolve = () => original(config, ...rest) ?? original(withPlaceholder(config), ...rest);
    const historian = resolve();
    if (historian?.model !== PLACEHOLDER_MODEL) return historian;
    // Upstream resolves this once, but the route's window differs by session and over time.
    return Object.defineProperty(historian, "historianChunkTokens", {
      get: () => resolve().historianChunkTokens,
      set: () => {},
    });
  },

  resolveHistorianContextLimit: (original, model, ...rest) =>
    (model === PLACEHOLDER_MODEL && currentSession()?.model.historianWindow) ||
    original(model, ...rest),

  // Upstream knows only OpenCode's models, and shows its mural to none that it does not know.
  modelSupportsVision: (original, ...args) =>
    currentSession()?.model.seesImages || original(...args),

  // Upstream puts off its Dreamer and its search index for two minutes after it loads.
  bootQuietRemainingMs: (original, ...args) =>
    Math.min(original(...args), Math.max(0, quietUntil - Date.now())),

  // With the window nearly full, a render waits for the historian. Our caller makes room itself.
  withTimeout: (original, promise, ms) =>
    original(promise, ms === HISTORIAN_WAIT_MS && currentSession()?.isRendering ? 0 : ms),

  // One schedule serves every project, and each has a host of its own.
  sweepProject: (original, registration, ...rest) =>
    scope.run({ project: registration.directory }, original, registration, ...rest),

  // Upstream keeps one profile for the machine, and a gateway has other people on it.
  getActiveUserMemories: forOwners,
  getUserMemoryCandidates: forOwners,
  insertUserMemoryCandidates: forOwners,
};
Reflect.set(globalThis, Symbol.for(REGISTRY), wrappers);

/** The wrappers without which one person could be shown another's data. */
export const GUARDS = [
  "getActiveUserMemories",
  "getUserMemoryCandidates",
  "insertUserMemoryCandidates",
  "sweepProject",
];

// A bundler numbers names that collide.
const DECLARATION = new RegExp(
  `\\b(async )?function (${Object.keys(wrappers).join("|")})(\\d*)\\(`,
  "g",
);

/** The names of the functions that have been wrapped so far. */
export const wrapped = new Set();

/**
 * Keeps every line where it was, so that upstream's stack traces stay true.
 * @param {string} source
 */
export function applyEdits(source) {
  return source.replace(DECLARATION, (_, async = "", name, number) => {
    wrapped.add(name);
    const original = `${name}${number}$original`;
    const body = `return globalThis[Symbol.for("${REGISTRY}")].${name}(${original}, ...args);`;
    return `function ${name}${number}(...args) { ${body} } ${async}function ${original}(`;
  });
}

/**
 * Series up to 0.38 read `historian.model`, and later ones `historian.pi.model`.
 * @param {import("./framing.mjs").Json} config
 */
function withPlaceholder(config) {
  const model = PLACEHOLDER_MODEL;
  const historian = { ...config.historian, model, pi: { ...config.historian?.pi, model } };
  return { ...config, historian };
}
