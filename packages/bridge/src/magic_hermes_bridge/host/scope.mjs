// Upstream's outbound calls name no session, so each request leaves a trail for them to follow.

import { AsyncLocalStorage } from "node:async_hooks";

/**
 * @typedef {object} Scope
 * @property {import("./session.mjs").Session} session
 * @property {Command} [command]
 *
 * @typedef {object} Command
 * @property {string} name
 * @property {import("./peer.mjs").Request} request
 * @property {boolean} finished Work that a command started can outlive it.
 */

/** @type {AsyncLocalStorage<Scope>} */
export const scope = new AsyncLocalStorage();

export const currentSessionId = () => scope.getStore()?.session.id ?? null;

export function runningCommand() {
  const command = scope.getStore()?.command;
  return command?.finished ? undefined : command;
}
