import assert from "node:assert/strict";
import { test } from "node:test";
import { applyEdits, PLACEHOLDER_MODEL } from "../../src/magic_hermes_bridge/host/edits.mjs";
import { standIn } from "../../src/magic_hermes_bridge/host/loader.mjs";
import { reasonInLog } from "../../src/magic_hermes_bridge/host/refusal.mjs";

const load = (source) => import(`data:text/javascript,${encodeURIComponent(source)}`);

test("an edit wraps a numbered function and moves no line", async () => {
  const source = "export const early = setHarness3('pi');\nfunction setHarness3(x) {\nreturn x }";
  const edited = applyEdits(source);
  assert.equal((await load(edited)).early, "hermes");
  assert.equal(edited.split("\n").length, 3);
});

test("the placeholder fills in only where there is no model", async () => {
  const { resolveHistorianFromConfig: resolve } = await load(
    applyEdits(`export function resolveHistorianFromConfig({ historian: h }) {
      return h?.model && !h.disable ? { model: h.model } : undefined }`),
  );
  assert.equal(resolve({}).model, PLACEHOLDER_MODEL);
  assert.equal(resolve({ historian: { model: "a/b" } }).model, "a/b");
  assert.equal(resolve({ historian: { disable: true } }), undefined);
});

test("a stand-in has every imported name once", async () => {
  const importer = `import { join } from "node:path"; import {\n Box as Box2,\n Text,\n} from "@x/tui";
    import{Box,SessionManager}from'@x/tui'`;
  const names = Object.keys(await load(standIn("@x/tui", importer)));
  assert.deepEqual(names, ["Box", "SessionManager", "Text", "loadEntriesFromFile"]);
});

test("a refusal in the log names every blocker", () => {
  const reason = reasonInLog(
    "x\nstorage fatal: no from upstream migration v69 to v79 while confirmed OpenCode server PID 7, confirmed Pi harness PID 8 go",
  );
  assert.deepEqual([reason.kind, reason.persistedVersion], ["migration_guard", 69]);
  assert.deepEqual(reason.blockingProcesses, [
    { kind: "OpenCode server", pid: 7 },
    { kind: "Pi harness", pid: 8 },
  ]);
  assert.equal(reasonInLog("plugin DISABLED via config"), undefined);
});
