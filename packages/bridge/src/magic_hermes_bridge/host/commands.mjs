// Upstream's slash commands, run as a user would run them.

import { createContext } from "./context.mjs";
import { Failure } from "./peer.mjs";
import { scope } from "./scope.mjs";
import { isWorkingFor } from "./work.mjs";

/**
 * @import { Request } from "./peer.mjs"
 * @import { Session, Upstream } from "./session.mjs"
 */

/**
 * @param {Upstream} upstream
 * @param {Session} session
 * @param {{ name: string, args: string }} line
 * @param {Request} request
 */
export async function runCommand({ extension }, session, { name, args }, request) {
  const handler = extension.commands.get(name)?.handler;
  if (!handler) throw new Error(`it has no command named /${name}`);
  if (name === "ctx-dream") {
    // Upstream sets up a project's Dreamer when a turn starts there, and this may be the first use.
    const nobody = createContext({ id: "", entries: [] }, session.place);
    await extension.announce("before_agent_start", { prompt: "", systemPrompt: "" }, nobody);
  }
  const ctx = session.context();
  // Given a UI, /ctx-status opens a dialog in place of its text.
  Object.assign(ctx, { signal: request.signal, hasUI: ctx.hasUI && name !== "ctx-status" });
  const command = { name, request, finished: false };
  try {
    await scope.run({ session, command }, () => handler(args, ctx));
  } finally {
    command.finished = true;
  }
}

/**
 * Summarises all but the last `keep` messages, and has the next render show the result.
 * @param {Upstream} upstream
 * @param {Session} session
 * @param {{ keep: number | null }} params
 * @param {Request} request
 */
export async function compact(upstream, session, { keep }, request) {
  if (upstream.coverage.isLeased(session.id) && !isWorkingFor(session.id)) {
    throw new Failure("leased", "Another process holds this session's lease.");
  }
  const wrapUp = { name: "ctx-wrapup", args: String(keep ?? "") };
  const first = session.checkCoverage();
  let reached = first;
  let before;
  // One wrap-up takes only so much of a backlog, and calls that a success.
  while (reached !== before && !request.signal.aborted) {
    before = reached;
    await runCommand(upstream, session, wrapUp, request);
    reached = session.checkCoverage();
  }
  await runCommand(upstream, session, { name: "ctx-flush", args: "" }, request);
  return { progressed: reached !== first, summarisedThrough: reached };
}
