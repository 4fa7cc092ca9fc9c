// What upstream gets in place of a Pi process: the same streams and events, with no process.

import { EventEmitter } from "node:events";
import { PassThrough } from "node:stream";
import { text } from "node:stream/consumers";
import { NO_USAGE, textParts } from "./messages.mjs";

/**
 * @import { Json } from "./framing.mjs"
 * @typedef {{ name: string, arguments: Json, result: string, isError: boolean }} ToolCall
 * @typedef {{ text?: string, error?: string | null, truncated?: boolean, toolCalls?: ToolCall[], usage?: Json }} Outcome
 */

export class FakeProcess extends EventEmitter {
  stdin = new PassThrough();
  stdout = new PassThrough();
  stderr = new PassThrough();
  /** @type {number | null} */
  exitCode = null;
  /** @type {string | null} */
  signalCode = null;
  #killed = new AbortController();
  signal = this.#killed.signal;

  /** @param {boolean} rpc In RPC mode the prompt is the first line, and stdin stays open. */
  async readPrompt(rpc) {
    if (!rpc) return text(this.stdin);
    let received = "";
    for await (const chunk of this.stdin.setEncoding("utf8").iterator({ destroyOnReturn: false })) {
      received += chunk;
      if (chunk.includes("\n")) break;
    }
    const { id, message } = JSON.parse(received.split("\n")[0]);
    this.#print({ type: "response", id, command: "prompt", success: true });
    return String(message);
  }

  /** @param {Outcome} outcome */
  finish(outcome) {
    if (this.signal.aborted) return;
    const messages = transcript(outcome);
    for (const message of messages) this.#print({ type: "message_end", message });
    this.#print({ type: "agent_end", messages });
    this.exitCode = 0;
    this.#exit();
  }

  kill(signal = "SIGTERM") {
    if (this.exitCode !== null || this.signal.aborted) return false;
    this.signalCode = signal;
    this.#killed.abort();
    this.#exit();
    return true;
  }

  #exit() {
    this.stderr.end();
    this.stdout.end().resume();
    this.stdout.once("end", () => {
      this.emit("exit", this.exitCode, this.signalCode);
      this.emit("close", this.exitCode, this.signalCode);
    });
  }

  /**
   * Upstream reads with readline, which ends a line at U+2028 and U+2029 too.
   * @param {Json} event
   */
  #print(event) {
    if (this.signal.aborted) return;
    const line = JSON.stringify(event).replaceAll("\u2028", "\\u2028");
    this.stdout.write(`${line.replaceAll("\u2029", "\\u2029")}\n`);
  }
}

/**
 * @param {Outcome} outcome
 * @returns {Json[]}
 */
export function transcript({ text = "", error, truncated, toolCalls = [], usage = NO_USAGE }) {
  const steps = toolCalls.flatMap(({ name, arguments: args, result, isError }, index) => {
    const id = `call_${index}`;
    const call = { type: "toolCall", id, name, arguments: args };
    return [
      { role: "assistant", content: [call], stopReason: "toolUse", usage: NO_USAGE },
      { role: "toolResult", toolCallId: id, toolName: name, content: textParts(result), isError },
    ];
  });
  // Upstream checks for empty text first, which would hide the error.
  const ending = error
    ? { content: textParts(text.trim() || "(failed)"), stopReason: "error", errorMessage: error }
    : { content: textParts(text), stopReason: truncated ? "length" : "stop" };
  // Series up to 0.38 account for a child only in OpenCode's spelling.
  const cache = { read: usage.cacheRead, write: usage.cacheWrite };
  const tokens = { input: usage.input, output: usage.output, cache };
  return [...steps, { role: "assistant", usage, tokens, ...ending }];
}
