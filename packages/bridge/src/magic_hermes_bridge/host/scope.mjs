// Upstream's outbound calls name no session, so each request leaves a trail for them to follow.

import { AsyncLocalStorage } from "node:async_hooks";

/**
 * @typedef {object} Scope
 * @property {import("./session.mjs").Session} [session]
 * @property {string} [project] For the Dreamer's schedule, which works for no session.
 * @property {Command} [command]
 *
 * @typedef {object} Command
 * @property {string} name
 * @property {import("./peer.mjs").Request} request
 * @property {boolean} finished Work that a command started can outlive it.
 */

/** @type {AsyncLocalStorage<Scope>} */
export const scope = new AsyncLocalStorage();

/** @type {Map<string | undefined, boolean>} For each project, what its latest session said. */
export const userProfileIn = new Map();

export const currentSession = () => scope.getStore()?.session;
export const currentSessionId = () => currentSession()?.id ?? null;

/** Whose host is to answer a call made now. */
export function addressee() {
  const { session, project } = scope.getStore() ?? {};
  return { session: session?.id ?? null, project: session?.place.project ?? project ?? null };
}

export function mayUseUserProfile() {
  return currentSession()?.userProfile ?? userProfileIn.get(scope.getStore()?.project) ?? false;
}

export function runningCommand() {
  const command = scope.getStore()?.command;
  return command?.finished ? undefined : command;
}
