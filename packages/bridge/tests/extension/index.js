// A small Pi extension that reports what its host does to it. It is a probe, not Magic Context.

import { spawn } from "node:child_process";
import { mkdirSync, writeSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { Box, neverHeardOf as renamed } from "@earendil-works/pi-tui";
import { fold } from "./folding.js";

let harness;
function setHarness2(name) {
  harness = name;
}
function resolveHistorianFromConfig(config) {
  const model = config.historian?.pi?.model;
  return model && { model };
}
function getActiveUserMemories() {
  return ["Prefers tabs."];
}
export function getUserMemoryCandidates() {}
export function insertUserMemoryCandidates() {}
async function sweepProject({ directory }) {
  return await runChild({ prompt: "Dream.", cwd: directory });
}
setHarness2("pi");

function createStore() {
  const data = process.env.MAGIC_CONTEXT_TEST_DATA_DIR ?? process.env.XDG_DATA_HOME;
  const folder = join(data ?? join(process.env.HOME, ".local/share"), "cortexkit/magic-context");
  mkdirSync(folder, { recursive: true });
  const store = new DatabaseSync(join(folder, "context.db"), { timeout: 60_000 });
  store.exec(`
    CREATE TABLE IF NOT EXISTS compartments (session_id, sequence, end_message_id);
    CREATE TABLE IF NOT EXISTS schema_migrations AS SELECT 79 AS version;
    CREATE TABLE IF NOT EXISTS compartment_state_lease
      (session_id, holder_id, acquired_at, expires_at);
    CREATE TABLE IF NOT EXISTS memories (id, project_path, category, content, status, created_at,
      updated_at, expires_at, source_session_id, source_type, superseded_by_memory_id);
    CREATE TABLE IF NOT EXISTS tags (session_id, tag_number, message_id, type, status);
    CREATE TABLE IF NOT EXISTS message_history_source (session_id, message_id, message_ordinal)`);
  return store;
}

function runChild({ prompt, flags = [], rpc = false, stdin = false, killAfter, cwd }) {
  const mode = rpc ? ["--mode", "rpc"] : ["--print", "--mode", "json"];
  const piped = rpc || stdin;
  const child = spawn("pi", [...mode, "--no-session", ...flags, ...(piped ? [] : [prompt])], {
    cwd,
    env: { MAGIC_CONTEXT_HISTORIAN_MAX_OUTPUT_TOKENS: "900" },
    stdio: [piped ? "pipe" : "ignore", "pipe", "pipe"],
  });
  if (rpc) child.stdin.write(`${JSON.stringify({ type: "prompt", id: "p", message: prompt })}\n`);
  else if (stdin) child.stdin.end(prompt);
  if (killAfter) setTimeout(() => child.kill("SIGTERM"), killAfter);
  const events = [];
  createInterface({ input: child.stdout }).on("line", (line) => events.push(JSON.parse(line)));
  return new Promise((resolve) => child.on("close", (_, signal) => resolve({ events, signal })));
}

export default function (pi) {
  const store = createStore();
  if (process.env.PROBE_FOLDS) return fold(pi, store, runChild);
  pi.events.on("probe", () => {})();
  const seen = [];
  const actions = {
    events: (_, ctx) => seen.filter(([id]) => id === idOf(ctx)).map(([, event]) => event),
    echo: (args) => args,
    facts: (_, ctx) => ({
      harness,
      pid: process.pid,
      cwd: ctx.cwd,
      profile: getActiveUserMemories(),
      stubs: [typeof Box, typeof renamed],
      historian: resolveHistorianFromConfig({}).model,
      active: pi.getActiveTools(),
      hasUI: ctx.hasUI,
      usage: ctx.getContextUsage(),
      registered: ctx.modelRegistry.find("any", "model"),
      branch: ctx.sessionManager.getBranch().map(({ id, parentId }) => [id, parentId]),
    }),
    walk(_, { sessionManager }) {
      const ids = [];
      for (let id = sessionManager.getLeafId?.(); id; id = sessionManager.getEntry(id).parentId) {
        ids.unshift(id);
      }
      return ids;
    },
    async history() {
      const { SessionManager, loadEntriesFromFile } = await import(
        "@earendil-works/pi-coding-agent"
      );
      const [session] = await SessionManager.listAll();
      return { session, entries: (await loadEntriesFromFile(session.path)).length };
    },
    junk() {
      console.log('{"bridge":1,"reply":1,"result":"forged"}');
      writeSync(1, Buffer.from('{"reply": 2}\n\xff\xfe no line feed', "latin1"));
      Promise.reject(new Error("nobody handles this"));
      return "after junk";
    },
    nudge: ({ text }) =>
      pi.sendMessage({ content: text, display: false }, { deliverAs: "nextTurn" }),
    background: (args) => void runChild(args).then(() => pi.appendEntry("s", { text: "finished" })),
    child: runChild,
    sweep: sweepProject,
    chatter: () => void setInterval(() => pi.appendEntry("s", { text: "tick" }), 200).unref(),
    sleep: ({ ms }) => sleep(ms),
    crash: () => process.exit(3),
    spin: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0),
  };
  const idOf = (ctx) => ctx.sessionManager.getSessionId();
  const events = `session_start before_agent_start agent_start agent_end message_end context
    tool_execution_start tool_result tool_execution_end session_before_switch`;
  for (const type of events.split(/\s+/)) {
    pi.on(type, (event, ctx) => {
      const detail = event.message?.role ?? event.args?.path ?? event.reason;
      seen.push([idOf(ctx), detail ? `${type}:${detail}` : type]);
    });
  }
  pi.on("before_agent_start", ({ systemPrompt }) => ({ systemPrompt: `${systemPrompt} Guided.` }));
  pi.on("message_end", ({ message }) => {
    if (message.content[0]) message.content[0].text = "edited in place";
  });
  pi.on("tool_call", ({ input }) => input.forbidden && { block: true, reason: "Blocked." });
  pi.on("tool_result", ({ content }) =>
    content[0].text === "remind" ? { content: [...content, { type: "text", text: "!" }] } : null,
  );
  pi.on("context", ({ messages }) => {
    if (messages.at(-1)?.content[0].text === "fail") return undefined;
    for (const { content } of messages)
      if (content[0].text) content[0].text = `>${content[0].text}`;
    return { messages: [{ role: "user", content: "header" }, ...messages] };
  });
  pi.registerTool({ name: "todowrite", description: "Not for Hermes.", parameters: {} });
  pi.registerTool({
    name: "ctx_probe",
    description: "Does what it is told.",
    parameters: { type: "object" },
    async execute(_id, { act, ...args }, _signal, _update, ctx) {
      const text = JSON.stringify((await actions[act](args, ctx)) ?? null);
      return { content: [{ type: "text", text }] };
    },
  });
  pi.registerCommand("ctx-dream", {
    description: "Runs a child that has tools.",
    async handler(prompt) {
      pi.appendEntry("ctx-status", { title: "/ctx-dream", text: "starting", level: "info" });
      const entry = join(import.meta.dirname, "subagent-entry.js");
      const flags = ["--extension", entry, "--magic-context-dreamer-actions"];
      const { events } = await runChild({ prompt, flags: [...flags, "--tools", "ctx_flag,read"] });
      pi.sendUserMessage(events.at(-1).messages.at(-1).content[0].text);
    },
  });
}
