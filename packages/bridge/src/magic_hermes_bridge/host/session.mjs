// One conversation: its branch, and the events that Pi would have fired as the branch grew.

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { Additions } from "./additions.mjs";
import { createContext } from "./context.mjs";
import { copy, NO_USAGE, textOf, toPiEntry } from "./messages.mjs";
import { Failure } from "./peer.mjs";
import { Renderer } from "./renderer.mjs";
import { userProfileIn } from "./scope.mjs";

/**
 * @import { Json } from "./framing.mjs"
 * @import { Model, Place } from "./context.mjs"
 * @import { Entry, HostEntry } from "./messages.mjs"
 *
 * @typedef {object} Upstream
 * @property {import("./extension.mjs").Extension} extension
 * @property {import("./coverage.mjs").Coverage} coverage
 * @property {Place} place
 * @property {string} additionsDirectory
 *
 * @typedef {object} Update
 * @property {number} keep How many of the entries held here are still on the branch.
 * @property {HostEntry[]} entries
 * @property {boolean} more Whether another frame of the same branch follows.
 * @property {Model} model
 * @property {boolean} userProfile
 * @property {string} [systemPrompt]
 * @property {number | null} [tokens]
 */

export class Session {
  /** @type {Entry[]} */
  entries = [];
  /** @type {number | null} */
  tokens = null;
  /** The caller's prompt, with upstream's guidance once a turn has begun. */
  systemPrompt = "";
  /** Whether upstream has read this branch, and it has lost no entry since. */
  onlyGrew = false;
  /** Whether upstream may read and add to its profile of the user. */
  userProfile = false;
  isRendering = false;
  renderer = new Renderer();
  #upstream;
  #parentId;
  #started = false;
  #mayHaveRewound = true;
  /** @type {string | undefined} */
  #hostPrompt;
  /** @type {{ from: number, hostPrompt: string } | undefined} */
  #turn;

  /**
   * @param {Upstream} upstream
   * @param {{ session: string, project: string, model: Model, forkedFrom?: string }} identity
   */
  constructor(upstream, { session, project, model, forkedFrom }) {
    this.#upstream = upstream;
    this.#parentId = forkedFrom;
    this.id = session;
    this.place = { ...upstream.place, project };
    this.model = model;
    this.additions = new Additions(upstream.additionsDirectory, session, forkedFrom);
  }

  context() {
    return createContext(this, this.place);
  }

  /** @param {Update} update */
  async update({ keep, entries, more, model, userProfile, systemPrompt, tokens }) {
    if (keep > this.entries.length) throw new Error("the sidecar lacks part of the branch");
    if (!isDeepStrictEqual(model, this.model)) this.model = model;
    this.userProfile = userProfile;
    userProfileIn.set(this.place.project, userProfile);
    // An expected size is of one request. Upstream must not take it for that of a reply.
    if (entries.length > 0) this.tokens = null;
    this.#hostPrompt = systemPrompt ?? this.#hostPrompt;
    this.#mayHaveRewound ||= keep < this.entries.length;
    this.onlyGrew &&= keep === this.entries.length;
    this.entries.length = keep;
    for (const added of entries) {
      const entry = toPiEntry(added, this.entries.at(-1));
      if (added.live) await this.#announceLive(entry);
      const reminders = this.additions.remindersAfter(entry.id);
      if (reminders.length > 0) entry.message.content = [...entry.message.content, ...reminders];
      this.entries.push(entry);
    }
    if (tokens !== undefined) this.tokens = tokens;
    if (!more) await this.#start();
  }

  /** The id of the last summarised entry. Throws if upstream's state is not of this branch. */
  checkCoverage() {
    const { coverage } = this.#upstream;
    const { length, stale } = coverage.summarised(this.id, this.entries);
    const outdated = () =>
      coverage.endsInDroppedText(this.id, this.entries) ||
      coverage.indexesLostMessages(this.id, this.entries);
    if (stale || (this.#mayHaveRewound && outdated())) {
      throw new Failure(
        "rewound",
        "The conversation was rewound past what Magic Context can undo.",
      );
    }
    this.#mayHaveRewound = false;
    return this.entries[length - 1]?.id ?? null;
  }

  /** Starts a turn if none is open, as after a restart, or if the caller's prompt has changed. */
  async ensureTurn() {
    if (this.#turn?.hostPrompt === this.#hostPrompt) return;
    await this.#beginTurn(this.entries.findLast(({ message }) => message.role === "user"));
  }

  async endTurn() {
    if (!this.#turn) return;
    const messages = this.entries.slice(this.#turn.from).map(({ message }) => copy(message));
    this.#turn = undefined;
    await this.#announce("agent_end", { messages });
  }

  /** @param {string} errorMessage */
  async reportError(errorMessage) {
    const { provider, id: model } = this.model;
    const failure = { stopReason: "error", errorMessage, usage: NO_USAGE, timestamp: Date.now() };
    const message = { role: "assistant", content: [], provider, model, ...failure };
    await this.#announce("message_end", { message });
  }

  async close() {
    await this.endTurn();
    await this.#announce("session_before_switch", { reason: "resume" });
  }

  async #start() {
    if (this.#started) return;
    this.#started = true;
    if (this.#parentId) await this.#inherit(this.#parentId);
    else await this.#announce("session_start", { reason: "startup" });
  }

  /**
   * Upstream copies the state of whatever branch it is shown, and only into an empty session.
   * After a deep rewind it is shown no more than the summaries that still hold, so that the
   * messages after them come back whole.
   * @param {string} parentId
   */
  async #inherit(parentId) {
    const { coverage, extension } = this.#upstream;
    const { length, stale } = coverage.summarised(parentId, this.entries);
    const deep = stale || coverage.endsInDroppedText(parentId, this.entries);
    const entries = deep ? this.entries.slice(0, length) : this.entries;
    const ctx = createContext({ id: this.id, model: this.model, entries }, this.place);
    const directory = mkdtempSync(join(tmpdir(), "magic-hermes-fork-"));
    try {
      const previousSessionFile = join(directory, "session.jsonl");
      writeFileSync(previousSessionFile, `${JSON.stringify({ type: "session", id: parentId })}\n`);
      await extension.announce("session_start", { reason: "fork", previousSessionFile }, ctx);
    } finally {
      rmSync(directory, { recursive: true });
    }
  }

  /** @param {Entry} [opening] */
  async #beginTurn(opening) {
    const hostPrompt = this.#hostPrompt;
    if (hostPrompt === undefined) return;
    await this.endTurn();
    this.#turn = { from: this.entries.length, hostPrompt };
    const event = { prompt: textOf(opening?.message.content), systemPrompt: hostPrompt };
    const changes = await this.#announce("before_agent_start", event);
    this.systemPrompt = changes.systemPrompt ?? hostPrompt;
    await this.#announce("agent_start", {});
  }

  /** @param {Entry} entry */
  async #announceLive(entry) {
    const { message } = entry;
    await this.#start();
    if (message.role === "toolResult") await this.#announceTool(entry);
    if (message.role === "user") {
      await this.#beginTurn(entry);
      this.additions.deliverNudges(entry.id);
    }
    // Later series want the very object that the branch will hold. But upstream edits its text,
    // and a replay after a restart would not have that edit.
    const { content } = message;
    message.content = copy(content);
    await this.#announce("message_end", { message });
    message.content = content;
  }

  /** @param {Entry} entry */
  async #announceTool({ id, message }) {
    const { toolCallId, toolName, content, isError } = message;
    const caller = this.entries.findLast((entry) => entry.message.role === "assistant");
    const parts = [caller?.message.content ?? []].flat();
    const args = copy(parts.find((part) => part.id === toolCallId)?.arguments ?? {});
    const call = { toolCallId, toolName };
    const result = { content: copy(content), isError };
    await this.#announce("tool_execution_start", { ...call, args });
    const changes = await this.#announce("tool_result", { ...call, ...result, input: args });
    const reminders = changes.content?.slice(content.length) ?? [];
    if (reminders.length > 0) this.additions.addReminders(id, reminders);
    await this.#announce("tool_execution_end", { ...call, result, isError });
  }

  /**
   * @param {string} type
   * @param {Json} event
   */
  #announce(type, event) {
    return this.#upstream.extension.announce(type, event, this.context());
  }
}
