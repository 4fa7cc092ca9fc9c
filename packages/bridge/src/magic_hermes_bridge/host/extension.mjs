// Pi's extension API, as much of it as upstream uses.

import { pathToFileURL } from "node:url";
import { notify } from "./hermes.mjs";
import { textOf } from "./messages.mjs";
import { describe } from "./peer.mjs";
import { currentSession, runningCommand } from "./scope.mjs";

/**
 * @import { Json } from "./framing.mjs"
 * @typedef {(event: any, ctx?: Json) => any} Handler
 */

export class Extension {
  /** @type {Map<string, Json>} */
  tools = new Map();
  /** @type {Map<string, Json>} */
  commands = new Map();
  /** @type {Map<string, Set<Handler>>} */
  #handlers = new Map();
  /** @type {string[] | undefined} */
  #active;

  /**
   * @param {string} path
   * @param {string[]} flags The command-line flags that are set, without dashes.
   */
  static async load(path, flags = []) {
    const extension = new Extension();
    const { default: register } = await import(pathToFileURL(path).href);
    await register(extension.#api(flags));
    return extension;
  }

  /** Upstream's own tools. It also registers `todowrite`, which Hermes has an equivalent of. */
  schemas() {
    return [...this.tools.values()]
      .filter(({ name }) => name.startsWith("ctx_"))
      .map(({ name, description, parameters }) => ({ name, description, parameters }));
  }

  /**
   * As in Pi, each handler sees what the ones before it returned. Resolves to their changes.
   * @param {string} type
   * @param {Json} event
   * @param {Json} ctx
   */
  async emit(type, event, ctx) {
    /** @type {Json} */
    const changes = {};
    for (const handler of this.#handlers.get(type) ?? []) {
      Object.assign(changes, await handler({ type, ...event, ...changes }, ctx));
    }
    return changes;
  }

  /**
   * For events whose failure must not fail the request, as in Pi.
   * @type {Extension["emit"]}
   */
  async announce(type, event, ctx) {
    try {
      return await this.emit(type, event, ctx);
    } catch (error) {
      console.error(`${type} failed: ${describe(error)}`);
      return {};
    }
  }

  /**
   * A tool's failure is a result, which the model can act on.
   * @param {{ name: string, args: Json, callId: string }} call
   * @param {Json} ctx
   */
  async execute({ name, args, callId }, ctx) {
    try {
      const tool = name.startsWith("ctx_") && this.tools.get(name);
      if (!tool) throw new Error(`Magic Context has no tool named ${name}.`);
      const event = { toolCallId: callId, toolName: name, input: args };
      const veto = await this.announce("tool_call", event, ctx);
      if (veto.block) throw new Error(veto.reason);
      const result = await tool.execute(callId, args, ctx.signal, () => {}, ctx);
      return { text: textOf(result.content), isError: result.isError === true };
    } catch (error) {
      return { text: describe(error), isError: true };
    }
  }

  /**
   * @param {string} type
   * @param {Handler} handler
   */
  #subscribe(type, handler) {
    const handlers = this.#handlers.get(type) ?? new Set();
    this.#handlers.set(type, handlers.add(handler));
    return () => void handlers.delete(handler);
  }

  /**
   * @param {string[]} flags
   * @returns {Record<string, ((...args: any[]) => unknown) | Record<string, (...args: any[]) => unknown>>}
   */
  #api(flags) {
    return {
      on: (type, handler) => this.#subscribe(type, handler),
      events: {
        on: (channel, handler) => this.#subscribe(`bus:${channel}`, handler),
        emit: (channel, data) => this.#handlers.get(`bus:${channel}`)?.forEach((h) => void h(data)),
      },
      registerTool: (tool) => void this.tools.set(tool.name, tool),
      registerCommand: (name, command) => void this.commands.set(name, command),
      registerEntryRenderer: () => {},
      registerFlag: () => {},
      getFlag: (name) => flags.includes(name),
      // Later series stop tagging when these do not list ctx_reduce.
      getAllTools: () => this.schemas(),
      getActiveTools: () => this.#active ?? this.schemas().map(({ name }) => name),
      setActiveTools: (names) => {
        this.#active = [...names];
      },
      appendEntry: (_type, data) => typeof data?.text === "string" && notify(data),
      sendMessage,
      sendUserMessage,
    };
  }
}

/** @param {Json} message */
function sendMessage({ content, display }) {
  if (display === false) currentSession()?.additions.queueNudge(textOf(content));
  else notify({ text: textOf(content) });
}

/** @param {unknown} content */
function sendUserMessage(content) {
  const command = runningCommand();
  if (command) command.request.sendPart([{ prompt: textOf(content) }]);
  else notify({ text: textOf(content) });
}
