// Reads the Pi command line with which upstream asks for a child agent.

import { existsSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { PLACEHOLDER_MODEL } from "./edits.mjs";

/** @param {unknown} argv */
export function isChildCommand(argv) {
  return Array.isArray(argv) && argv.includes("--mode") && argv.includes("--no-session");
}

/**
 * @param {string[]} argv
 * @param {{ env?: NodeJS.ProcessEnv, stdio?: unknown }} options
 */
export function parseChildCommand(argv, { env = {}, stdio }) {
  const onStdin = stdio === undefined || [stdio].flat()[0] === "pipe";
  // The prompt is the user's text, and must not be taken for a flag.
  const flags = onStdin ? argv : argv.slice(0, -1);
  const values = (/** @type {string} */ flag) => flags.filter((_, at) => flags[at - 1] === flag);
  const [system = ""] = values("--system-prompt");
  const [model = null] = values("--model");
  return {
    rpc: values("--mode")[0] === "rpc",
    prompt: onStdin ? undefined : argv.at(-1),
    toolEntry: values("--extension").find((path) => basename(path) === "subagent-entry.js"),
    flags: flags.filter((flag) => flag.startsWith("--magic-context")).map((flag) => flag.slice(2)),
    systemPrompt: existsSync(system) ? readFileSync(system, "utf8") : system,
    model: model === PLACEHOLDER_MODEL ? null : model,
    toolNames: values("--tools").flatMap((list) => list.split(",")),
    thinking: values("--thinking")[0] ?? null,
    temperature: numberIn(env.MAGIC_CONTEXT_HISTORIAN_TEMPERATURE),
    maxOutputTokens: numberIn(env.MAGIC_CONTEXT_HISTORIAN_MAX_OUTPUT_TOKENS),
  };
}

/**
 * The command line does not name the agent. Only the Dreamer works without being asked.
 * @param {string} systemPrompt
 * @param {string} [command] The slash command that led to the child.
 */
export function roleOf(systemPrompt, command) {
  if (/^(# |You are (a )?)historian/i.test(systemPrompt.trimStart())) return "historian";
  if (command === "ctx-aug") return "sidekick";
  return command === undefined || command === "ctx-dream" ? "dreamer" : "other";
}

/** @param {string} [text] */
const numberIn = (text) => (text && Number.isFinite(Number(text)) ? Number(text) : null);
