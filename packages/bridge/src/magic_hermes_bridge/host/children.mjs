// Upstream runs its historian, Dreamer and sidekick by spawning Pi. Hermes answers instead.

import childProcess from "node:child_process";
import { randomUUID } from "node:crypto";
import { syncBuiltinESMExports } from "node:module";
import { isChildCommand, parseChildCommand, roleOf } from "./child-command.mjs";
import { FakeProcess } from "./child-process.mjs";
import { createContext } from "./context.mjs";
import { Extension } from "./extension.mjs";
import { hermes } from "./hermes.mjs";
import { describe } from "./peer.mjs";
import { salvage } from "./salvage.mjs";
import { addressee, runningCommand, scope } from "./scope.mjs";
import { trackWork } from "./work.mjs";

/**
 * @import { Json } from "./framing.mjs"
 * @typedef {ReturnType<typeof parseChildCommand>} ChildCommand
 */

export class Children {
  /** @type {Map<string, { extension?: Extension, names: string[], ctx: Json }>} */
  #running = new Map();
  /** @type {Map<string, Extension>} */
  #toolSets = new Map();

  /** Must come before upstream loads: it keeps the `spawn` that it first sees. */
  intercept() {
    const { spawn } = childProcess;
    Reflect.set(childProcess, "spawn", (/** @type {any[]} */ ...args) =>
      isChildCommand(args[1]) ? this.#spawn(args[1], args[2]) : Reflect.apply(spawn, null, args),
    );
    syncBuiltinESMExports();
  }

  /** @param {{ child: string, name: string, args: Json }} call */
  callTool({ child, name, args }) {
    const running = this.#running.get(child);
    if (!running) return { text: "This task has ended.", isError: true };
    if (!running.extension || !running.names.includes(name)) {
      return { text: `This task has no tool named ${name}.`, isError: true };
    }
    return running.extension.execute({ name, args, callId: randomUUID() }, running.ctx);
  }

  /**
   * @param {string[]} argv
   * @param {Json} options
   */
  #spawn(argv, options = {}) {
    const command = parseChildCommand(argv, options);
    const child = new FakeProcess();
    child.once("close", trackWork());
    this.#run(child, command, options.cwd ?? addressee().project ?? process.cwd()).then(
      (outcome) => child.finish(outcome),
      (error) => child.finish({ error: describe(error) }),
    );
    return child;
  }

  /**
   * @param {FakeProcess} child
   * @param {ChildCommand} command
   * @param {string} cwd
   */
  async #run(child, { rpc, toolEntry, flags, ...request }, cwd) {
    const id = randomUUID();
    const asked = runningCommand()?.request.signal;
    const signal = AbortSignal.any(asked ? [child.signal, asked] : [child.signal]);
    const place = { project: cwd, hasUI: false };
    const ctx = { ...createContext({ id, entries: [] }, place), signal };
    const prompt = request.prompt ?? (await child.readPrompt(rpc));
    const extension = toolEntry ? await this.#toolSet(toolEntry, flags, ctx) : undefined;
    const tools = extension?.schemas().filter(({ name }) => request.toolNames.includes(name)) ?? [];
    const role = roleOf(request.systemPrompt, scope.getStore()?.command?.name);
    const asker = addressee();
    // One timer serves every project, whichever session happened to start it.
    const to =
      role === "dreamer" && asker.project !== cwd ? { session: null, project: cwd } : asker;
    const params = { ...request, ...to, child: id, role, prompt, tools, cwd };
    this.#running.set(id, { extension, names: request.toolNames, ctx });
    try {
      const { result } = await hermes.call("run_child", params, signal);
      return role === "historian" ? { ...result, text: salvage(prompt, result.text) } : result;
    } catch (error) {
      // The Dreamer keeps a task due after an abort. After any other error it skips to the next date.
      throw role === "dreamer" ? new Error(`aborted: ${describe(error)}`) : error;
    } finally {
      this.#running.delete(id);
    }
  }

  /**
   * Never sent `session_shutdown`, which would close the database under the main extension.
   * @param {string} entry
   * @param {string[]} flags
   * @param {Json} ctx
   */
  async #toolSet(entry, flags, ctx) {
    const key = flags.join();
    let extension = this.#toolSets.get(key);
    if (!extension) {
      extension = await Extension.load(entry, flags);
      await extension.emit("session_start", { reason: "startup" }, ctx);
      this.#toolSets.set(key, extension);
    }
    return extension;
  }
}
