import assert from "node:assert/strict";
import { test } from "node:test";
import { Renderer } from "../../src/magic_hermes_bridge/host/renderer.mjs";

function send(renderer, base, texts) {
  const parts = [];
  const render = { systemPrompt: "prompt", messages: texts.map((text) => ({ text })) };
  return { ...renderer.send(render, base, (part) => parts.push(part)), parts };
}

test("only what changed is sent, wherever it is", () => {
  const renderer = new Renderer();
  const { serial } = send(renderer, null, ["head", "old", "kept"]);
  const next = send(renderer, serial, ["head", "summary", "kept", "new"]);
  assert.deepEqual(next.parts, [[0, { text: "summary" }, 2, { text: "new" }]]);
  assert.equal(next.systemPrompt, null);
});

test("a caller that missed a render gets everything", () => {
  const renderer = new Renderer();
  const { serial } = send(renderer, null, ["a"]);
  send(renderer, serial, ["b", "a"]);
  const next = send(renderer, serial, ["a"]);
  assert.deepEqual([next.parts, next.systemPrompt], [[[{ text: "a" }]], "prompt"]);
});

test("a large render is split over frames", () => {
  const texts = ["a", "b", "c"].map((letter) => letter.repeat(600_000));
  assert.equal(send(new Renderer(), null, texts).parts.length, 3);
});
