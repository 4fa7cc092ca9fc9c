// The one connection to Python, and the text that upstream addresses to the user.

import { Peer } from "./peer.mjs";
import { addressee, runningCommand } from "./scope.mjs";

export const hermes = new Peer(process.stdout.write.bind(process.stdout));

/** @type {Promise<unknown>} */
let lastNotice = Promise.resolve();

/**
 * Goes to the caller of the running command, or else to the host, in order.
 * @param {{ text: unknown, title?: unknown, level?: unknown }} notice
 */
export function notify({ text, title = "", level = "info" }) {
  const notice = { text: String(text), title: String(title), level: String(level) };
  const command = runningCommand();
  if (command) return command.request.sendPart([{ notice }]);
  const params = { ...addressee(), notice };
  // Nothing more can be done with a notice that the host cannot show.
  lastNotice = lastNotice.then(() => hermes.call("notify", params)).catch(() => {});
}
