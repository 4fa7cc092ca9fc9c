// Loads, registers and keeps a lane as Magic Context does, and nothing more.
// It shows what install and doctor do with each outcome; it says nothing about Magic Context.

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";

const LATEST_SUPPORTED_VERSION = 79;
const REFUSAL = null;

function setHarness() {}
function resolveHistorianFromConfig() {}
function getActiveUserMemories() {}
function getUserMemoryCandidates() {}
function insertUserMemoryCandidates() {}
function sweepProject() {}

function openStore() {
  const { XDG_DATA_HOME, MAGIC_CONTEXT_TEST_DATA_DIR, HOME } = process.env;
  const data = XDG_DATA_HOME ?? MAGIC_CONTEXT_TEST_DATA_DIR ?? join(HOME, ".local/share");
  const folder = join(data, "cortexkit/magic-context");
  mkdirSync(folder, { recursive: true });
  const store = new DatabaseSync(join(folder, "context.db"), { timeout: 60_000 });
  store.exec(`
    CREATE TABLE IF NOT EXISTS schema_migrations (version INTEGER PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS historian_runs (
      status, failure_reason, chunk_start_ordinal, chunk_end_ordinal, unprocessed_from, created_at);
    CREATE TABLE IF NOT EXISTS session_meta (
      session_id, harness, historian_failure_count, historian_last_error, historian_last_failure_at);
    INSERT OR IGNORE INTO schema_migrations VALUES (${LATEST_SUPPORTED_VERSION})`);
  store.close();
}

export default function (pi) {
  if (REFUSAL) {
    pi.on("context", () => Promise.reject(Object.assign(new Error(), { reason: REFUSAL })));
    return;
  }
  setHarness(resolveHistorianFromConfig({}));
  openStore();
  for (const name of ["ctx_expand", "ctx_memory", "ctx_note", "ctx_reduce", "ctx_search"]) {
    pi.registerTool({ name, description: name, parameters: {}, execute: () => ({ content: [] }) });
  }
  for (const name of ["ctx-flush", "ctx-status", "ctx-wrapup"]) {
    pi.registerCommand(name, { description: name, handler() {} });
  }
}
