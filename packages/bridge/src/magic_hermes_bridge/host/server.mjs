// The methods that Python calls. One session's requests run one at a time and in order; other
// sessions, children's tool calls and the slow part of a command do not wait for them.

import { randomUUID } from "node:crypto";
import { compact, runCommand } from "./commands.mjs";
import { createContext } from "./context.mjs";
import { Failure } from "./peer.mjs";
import { contextMessages, renderedMessages } from "./renderer.mjs";
import { scope } from "./scope.mjs";
import { Session } from "./session.mjs";
import { waitForWork } from "./work.mjs";

/**
 * @import { Method, Request } from "./peer.mjs"
 * @import { Upstream } from "./session.mjs"
 * @typedef {(session: Session, params: any, request: Request) => unknown} SessionMethod
 */

const realNow = Date.now;

export class Server {
  /** @type {Map<string, Session>} */
  #sessions = new Map();
  /** @type {Map<string, Promise<unknown>>} The last request of each session that has one. */
  #queues = new Map();
  #upstream;

  /** @param {Awaited<ReturnType<typeof import("./boot.mjs").boot>>} upstream */
  constructor(upstream) {
    this.#upstream = upstream;
  }

  /** @returns {Record<string, Method>} */
  methods() {
    return {
      ready: () => this.#upstream.store.ready(),
      update: (params) =>
        this.#inOrder(params.session, () => {
          const session = this.#sessions.get(params.session) ?? new Session(this.#upstream, params);
          this.#sessions.set(session.id, session);
          return scope.run({ session }, () => session.update(params));
        }),
      render: this.#queued(this.#render),
      call_tool: this.#queued(this.#callTool),
      end_turn: this.#queued((session) => session.endTurn()),
      report_error: this.#queued((session, { message }) => session.reportError(message)),
      run_due_work: this.#queued(({ place }) => {
        const { schedule, coverage } = this.#upstream;
        return schedule.catchUp(place.project, (from, to) => coverage.fellDue(from, to));
      }),
      run_command: this.#startedInOrder(runCommand),
      compact: this.#startedInOrder(compact),
      close: this.#queued((session) => {
        this.#sessions.delete(session.id);
        return session.close();
      }),
      child_tool: (params) => this.#written(() => this.#upstream.children.callTool(params)),
      set_clock: ({ secondsAhead }) => this.#setClock(secondsAhead),
      wait: ({ session, seconds }) => waitForWork(seconds * 1000, session),
    };
  }

  /** Upstream ends its Dreamer schedule for every project here, so it is for process exit only. */
  async shutDown() {
    const { extension, place } = this.#upstream;
    const contexts = [...this.#sessions.values()].map((session) => session.context());
    if (contexts.length === 0) contexts.push(createContext({ id: "", entries: [] }, place));
    await Promise.all(contexts.map((ctx) => extension.announce("session_shutdown", {}, ctx)));
  }

  /**
   * @param {SessionMethod} method
   * @returns {(params: any, request: Request) => Promise<any>}
   */
  #queued(method) {
    return (params, request) =>
      this.#inOrder(params.session, () => {
        const session = this.#sessions.get(params.session);
        if (!session) throw new Error("the session is not open");
        return scope.run({ session }, () => method.call(this, session, params, request));
      });
  }

  /**
   * @param {(upstream: Upstream, ...args: Parameters<SessionMethod>) => Promise<unknown>} command
   * @returns {Method}
   */
  #startedInOrder(command) {
    const start = this.#queued((session, params, request) => {
      request.signal.throwIfAborted();
      session.checkCoverage();
      return { finished: command(this.#upstream, session, params, request) };
    });
    return async (params, request) => (await start(params, request)).finished;
  }

  /**
   * Upstream rations its historian by the clock. Work ends first, or its lease would expire.
   * @param {number} secondsAhead
   */
  async #setClock(secondsAhead) {
    await Promise.all(this.#queues.values());
    await waitForWork(Number.POSITIVE_INFINITY);
    Date.now = () => realNow() + Math.round(secondsAhead * 1000);
  }

  /**
   * A write counts only if the store is the same one before and after it.
   * @param {() => unknown} write
   */
  async #written(write) {
    this.#upstream.store.exitIfChanged();
    const result = await write();
    this.#upstream.store.exitIfChanged();
    return result;
  }

  /**
   * @param {string} sessionId
   * @param {() => unknown} step
   */
  #inOrder(sessionId, step) {
    const result = (this.#queues.get(sessionId) ?? Promise.resolve()).then(step);
    const leave = () => this.#queues.get(sessionId) === end && this.#queues.delete(sessionId);
    /** @type {Promise<unknown>} */
    const end = result.then(leave, leave);
    this.#queues.set(sessionId, end);
    return result;
  }

  /** @type {(...args: Parameters<SessionMethod>) => Promise<unknown>} */
  async #render(session, { base }, { signal, sendPart }) {
    signal.throwIfAborted();
    session.checkCoverage();
    await session.ensureTurn();
    const event = { messages: contextMessages(session.entries) };
    session.isRendering = true;
    const changes = await this.#upstream.extension
      .emit("context", event, session.context())
      .catch((error) => {
        const { reason } = error ?? {};
        throw reason?.kind ? new Failure("refused", error.message, { reason }) : error;
      })
      .finally(() => {
        session.isRendering = false;
      });
    if (!changes.messages) throw new Error("it could not render this request; its log says why");
    session.onlyGrew = session.entries.length > 0;
    const messages = renderedMessages(changes.messages, session.additions);
    const render = { systemPrompt: session.systemPrompt, messages };
    const summarisedThrough = session.checkCoverage();
    return { ...session.renderer.send(render, base, sendPart), summarisedThrough };
  }

  /** @type {SessionMethod} */
  #callTool(session, { name, args, callId }, { signal }) {
    // A write whose caller has given up must not start.
    signal.throwIfAborted();
    session.checkCoverage();
    const call = { name, args, callId: callId ?? randomUUID() };
    const ctx = { ...session.context(), signal };
    return this.#written(() => this.#upstream.extension.execute(call, ctx));
  }
}
