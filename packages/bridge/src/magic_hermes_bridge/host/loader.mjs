// Loads upstream with our edits, and with stand-ins for the modules that Pi would supply.

import { globSync, readFileSync } from "node:fs";
import { registerHooks } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { applyEdits } from "./edits.mjs";

const PI_MODULE = /^@(earendil-works|oh-my-pi|mariozechner)\/pi-[\w-]+$/;
const HISTORY_URL = new URL("history.mjs", import.meta.url).href;
const HISTORY_EXPORTS = ["SessionManager", "loadEntriesFromFile"];

/**
 * @param {string} root The package's real path.
 * @param {string[]} peerRoots Where else to look for the libraries that a series leaves to Pi.
 */
export function hookPackage(root, peerRoots) {
  const dist = pathToFileURL(join(root, "dist/")).href;
  registerHooks({
    resolve(specifier, context, next) {
      const importer = context.parentURL;
      if (!importer?.startsWith(dist)) return next(specifier, context);
      if (PI_MODULE.test(specifier)) {
        const source = standIn(specifier, readFileSync(new URL(importer), "utf8"));
        return { url: `data:text/javascript,${encodeURIComponent(source)}`, shortCircuit: true };
      }
      const others = specifier.startsWith(".") ? [] : peerRoots;
      const parents = [importer, ...others.map((path) => pathToFileURL(`${path}/`).href)];
      return firstSuccess(parents, (parentURL) => next(specifier, { ...context, parentURL }));
    },
    load(url, context, next) {
      const loaded = next(url, context);
      if (!url.startsWith(dist) || loaded.format !== "module" || !loaded.source) return loaded;
      const { source } = loaded;
      const text = typeof source === "string" ? source : new TextDecoder().decode(source);
      return { ...loaded, source: applyEdits(text) };
    },
  });
}

/**
 * Notes the functions that will be wrapped in chunks that upstream loads later.
 * @param {string} root
 */
export function scanUnloaded(root) {
  for (const name of globSync("dist/**/*.{js,mjs}", { cwd: root })) {
    applyEdits(readFileSync(join(root, name), "utf8"));
  }
}

/**
 * A module with every name that `importer` takes from it, so that a new name cannot stop a load.
 * Pi's own is never used, even if it is installed: it would list Pi's sessions as ours.
 * @param {string} specifier
 * @param {string} importer
 */
export function standIn(specifier, importer) {
  const imports = new RegExp(`import\\s*\\{([^{}]*)\\}\\s*from\\s*["']${specifier}["']`, "g");
  const lists = [...importer.matchAll(imports)].flatMap((match) => match[1].split(","));
  const names = new Set(lists.map((name) => name.trim().split(/\s/)[0]));
  const inert = [...names].filter((name) => name && !HISTORY_EXPORTS.includes(name));
  return [
    `export { ${HISTORY_EXPORTS} } from ${JSON.stringify(HISTORY_URL)};`,
    ...inert.map((name) => `export function ${name}() {}`),
  ].join("\n");
}

/**
 * @template T, R
 * @param {T[]} candidates
 * @param {(candidate: T) => R} attempt
 */
function firstSuccess(candidates, attempt) {
  const errors = [];
  for (const candidate of candidates) {
    try {
      return attempt(candidate);
    } catch (error) {
      errors.push(error);
    }
  }
  throw errors[0];
}
