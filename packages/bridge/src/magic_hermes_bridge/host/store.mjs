// Upstream checks its store only as it opens it. It would go on writing to a file that has been
// deleted or that a newer copy has migrated, and it waits out a lock once for every statement.

import { statSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "./peer.mjs";

// _failures.py knows these.
const EXIT_REPLACED = 76;
const EXIT_MIGRATED = 77;
const WATCH_MS = 1000;
const LOCK_WAIT_MS = 2000;
const LOCK_POLL_MS = 20;
const SQLITE_BUSY = 5;
const LANE = "SELECT max(version) AS lane FROM schema_migrations WHERE version < 10000";

export class StoreWatch {
  #path;
  #file;
  #database;
  #lane;
  #wasLocked = false;

  /** @param {string} path Upstream has just opened it. */
  constructor(path) {
    this.#path = path;
    this.#file = fileAt(path);
    this.#database = this.#file ? new DatabaseSync(path) : undefined;
    this.#lane = this.#currentLane();
    setInterval(() => this.exitIfChanged(), WATCH_MS).unref();
  }

  /** At once, since even freeing a lease would be a write. The next sidecar opens or refuses. */
  exitIfChanged() {
    if (fileAt(this.#path) !== this.#file) process.exit(EXIT_REPLACED);
    const lane = this.#currentLane();
    if (lane !== undefined && lane !== this.#lane && this.#lane) process.exit(EXIT_MIGRATED);
    this.#lane ??= lane;
  }

  /** Waits for a lock the first time that it is met, and not again while it stands. */
  async ready() {
    const deadline = performance.now() + (this.#wasLocked ? 0 : LOCK_WAIT_MS);
    while (this.#isLocked()) {
      if (performance.now() >= deadline) {
        this.#wasLocked = true;
        throw new Failure("refused", "The store is locked.", { reason: { kind: "locked" } });
      }
      await sleep(LOCK_POLL_MS);
    }
    this.#wasLocked = false;
    this.exitIfChanged();
  }

  #isLocked() {
    try {
      this.#database?.exec("BEGIN IMMEDIATE; ROLLBACK");
      return false;
    } catch (error) {
      // Any other fault is upstream's to meet and to name.
      return /** @type {{ errcode: number }} */ (error).errcode % 256 === SQLITE_BUSY;
    }
  }

  /** Undefined while it cannot be read. */
  #currentLane() {
    try {
      return this.#database?.prepare(LANE).get()?.lane;
    } catch {
      return undefined;
    }
  }
}

/** @param {string} path */
function fileAt(path) {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  return stats && `${stats.dev}:${stats.ino}`;
}
