// What upstream imports from Pi to read past conversations, answered by the host.

import { hermes } from "./hermes.mjs";
import { toPiEntry } from "./messages.mjs";
import { currentSessionId } from "./scope.mjs";

export const SessionManager = {
  async listAll() {
    const { items } = await hermes.call("list_sessions", { session: currentSessionId() });
    return items.map((session) => ({ ...session, path: session.id }));
  },
};

/** @param {string} id The `path` that `listAll` gave. */
export async function loadEntriesFromFile(id) {
  const { items } = await hermes.call("load_session", { session: currentSessionId(), id });
  return items.map((entry, index) => toPiEntry(entry, items[index - 1]));
}
