// A Pi extension that offers Hermes' tools, and answers each call as Hermes did.

import { readFileSync } from "node:fs";

/** @param {{ registerTool(tool: object): void }} pi */
export default function (pi) {
  const { tools, results } = JSON.parse(readFileSync(process.env.RECORDING, "utf8"));
  /** @param {string} callId */
  const execute = async (callId) => ({ content: [{ type: "text", text: results[callId] }] });
  for (const tool of tools) pi.registerTool({ ...tool, label: tool.name, execute });
}
