// How much of a branch upstream has summarised, dropped or indexed. Its API does not say, and it
// does not notice a rewind into that history, so this reads three of its tables; and two more for
// the historian's lease and for when the Dreamer is due. It never writes.

import { DatabaseSync } from "node:sqlite";

/** @import { Entry } from "./messages.mjs" */

// Upstream folds a run of tool results into one message, named after the first of them.
const FOLDED = /^synth-user-/;
const PART_SUFFIX = /:(p|file)\d+$/;
const ENDS = "SELECT end_message_id FROM compartments WHERE session_id = ? ORDER BY sequence DESC";
const TEXT_TAGS = `SELECT message_id, status FROM tags
  WHERE session_id = ? AND type = 'message' ORDER BY tag_number DESC`;
const LAST_INDEXED = `SELECT message_id FROM message_history_source
  WHERE session_id = ? ORDER BY message_ordinal DESC LIMIT 1`;
const LEASE = "SELECT 1 FROM compartment_state_lease WHERE session_id = ? AND expires_at > ?";
const FELL_DUE = "SELECT 1 FROM task_schedule_state WHERE next_due_at > ? AND next_due_at <= ?";

export class Coverage {
  #path;
  /** @type {DatabaseSync | undefined} */
  #database;

  /** @param {string} storePath */
  constructor(storePath) {
    this.#path = storePath;
  }

  /**
   * `length` entries lie under summaries that are still true of this branch. `stale` says that
   * there are other summaries, of messages that the branch has lost.
   * @param {string} sessionId
   * @param {Entry[]} entries
   */
  summarised(sessionId, entries) {
    let stale = false;
    for (const row of this.#rows(ENDS, sessionId)) {
      const end = String(row.end_message_id ?? "");
      if (!end) continue;
      const id = end.replace(FOLDED, "");
      let length = entries.findLastIndex((entry) => entry.id === id) + 1;
      while (length > 0 && id !== end && entries[length]?.message.role === "toolResult") length++;
      if (length > 0) return { length, stale };
      stale = true;
    }
    return { length: 0, stale };
  }

  /**
   * Whether a rewind has made the latest turn one whose text upstream dropped as old.
   * @param {string} sessionId
   * @param {Entry[]} entries
   */
  endsInDroppedText(sessionId, entries) {
    const roles = new Map(entries.map(({ id, message }) => [id, message.role]));
    let rewound = false;
    for (const row of this.#rows(TEXT_TAGS, sessionId)) {
      const role = roles.get(String(row.message_id).replace(PART_SUFFIX, ""));
      if (!role) rewound = true;
      else if (rewound && row.status !== "active") return true;
      else if (!rewound || role === "user") return false;
    }
    return false;
  }

  /**
   * Whether ctx_search would one day return messages that the branch has lost.
   * @param {string} sessionId
   * @param {Entry[]} entries
   */
  indexesLostMessages(sessionId, entries) {
    const ids = this.#rows(LAST_INDEXED, sessionId).map((row) => String(row.message_id));
    return ids.some((id) => !entries.some((entry) => entry.id === id.replace(FOLDED, "")));
  }

  /** @param {string} sessionId */
  isLeased(sessionId) {
    return this.#rows(LEASE, sessionId, Date.now()).length > 0;
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  fellDue(from, to) {
    return this.#rows(FELL_DUE, from, to).length > 0;
  }

  /**
   * @param {string} query
   * @param {(string | number)[]} parameters
   */
  #rows(query, ...parameters) {
    this.#database ??= new DatabaseSync(this.#path, { readOnly: true, timeout: 5000 });
    return this.#database.prepare(query).all(...parameters);
  }
}
