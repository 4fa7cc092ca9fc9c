// What upstream imports from Pi to read past conversations, answered by the host.

import { hermes } from "./hermes.mjs";
import { toPiEntry } from "./messages.mjs";
import { addressee } from "./scope.mjs";

export const SessionManager = {
  async listAll() {
    const { items } = await hermes.call("list_sessions", addressee());
    return items.map((session) => ({ ...session, path: session.id }));
  },
};

/** @param {string} id The `path` that `listAll` gave. */
export async function loadEntriesFromFile(id) {
  const { items } = await hermes.call("load_session", { ...addressee(), id });
  return items.map((entry, index) => toPiEntry(entry, items[index - 1]));
}
