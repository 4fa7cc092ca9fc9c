import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { Decoder, encode, MAX_FRAME_BYTES } from "../../src/magic_hermes_bridge/host/framing.mjs";
import { Peer } from "../../src/magic_hermes_bridge/host/peer.mjs";

function connect(methods) {
  const into = (end) => (line) =>
    queueMicrotask(() => {
      for (const frame of new Decoder().feed(Buffer.from(line))) end().receive(frame);
    });
  const caller = new Peer(into(() => callee));
  const callee = new Peer(into(() => caller));
  callee.methods = methods;
  return caller;
}

test("a frame survives being split inside a character", () => {
  const text = "漢\u2028\ud83d\0";
  const decoder = new Decoder();
  const bytes = [...Buffer.from(`junk${encode({ text })}`)];
  const frames = bytes.flatMap((byte) => [...decoder.feed(Buffer.of(byte))]);
  assert.deepEqual(frames, [{ bridge: 1, text }]);
});

test("parts arrive with the result", async () => {
  const peer = connect({
    count(_, { sendPart }) {
      sendPart([1, 2]);
      sendPart([3]);
      return "done";
    },
  });
  assert.deepEqual(await peer.call("count", {}), { result: "done", items: [1, 2, 3] });
});

test("an oversized result and an unknown method fail only their own call", async () => {
  const peer = connect({ big: () => "x".repeat(MAX_FRAME_BYTES), small: () => 1 });
  await assert.rejects(peer.call("big", {}), /larger than the limit/);
  await assert.rejects(peer.call("constructor", {}), /unknown method/);
  assert.equal((await peer.call("small", {})).result, 1);
});

test("closing cancels calls in flight and refuses new ones", async () => {
  const cancelled = Promise.withResolvers();
  const peer = connect({ hang: (_, { signal }) => once(signal, "abort").then(cancelled.resolve) });
  const call = peer.call("hang", {});
  peer.close();
  await assert.rejects(call, /exited/);
  await cancelled.promise;
  await assert.rejects(peer.call("hang", {}), /exited/);
});
