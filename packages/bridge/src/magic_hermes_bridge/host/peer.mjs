// Calls in both directions. A `call` is answered by any number of `part`s and then one `reply`,
// and its sender may `cancel` it. Each side numbers its own calls.

import { encode } from "./framing.mjs";

/**
 * @import { Json } from "./framing.mjs"
 * @typedef {{ signal: AbortSignal, sendPart: (items: unknown[]) => void }} Request
 * @typedef {(params: any, request: Request) => unknown} Method
 * @typedef {{ result: any, items: any[] }} Answer
 */

/** A failure that Python turns into the exception that `code` names. */
export class Failure extends Error {
  /**
   * @param {string} code
   * @param {string} message
   * @param {Json} details
   */
  constructor(code, message, details = {}) {
    super(message);
    this.code = code;
    this.details = details;
  }
}

/** @param {unknown} error */
export const describe = (error) => (error instanceof Error ? error.message : String(error));

export class Peer {
  /** @type {Record<string, Method>} */
  methods = {};
  #lastCall = 0;
  #closed = false;
  /** @type {Map<number, PromiseWithResolvers<Answer> & { items: any[] }>} */
  #waiting = new Map();
  /** @type {Map<number, AbortController>} */
  #serving = new Map();
  #write;

  /** @param {(line: string) => void} write */
  constructor(write) {
    this.#write = write;
  }

  /**
   * @param {string} method
   * @param {Json} params
   * @param {AbortSignal} [signal]
   * @returns {Promise<Answer>}
   */
  async call(method, params, signal) {
    if (this.#closed) throw new Error("Hermes has exited");
    signal?.throwIfAborted();
    const id = ++this.#lastCall;
    /** @type {PromiseWithResolvers<Answer>} */
    const answer = Promise.withResolvers();
    const cancel = () => {
      this.#send({ cancel: id });
      answer.reject(new Error("cancelled"));
    };
    try {
      this.#waiting.set(id, { ...answer, items: [] });
      signal?.addEventListener("abort", cancel);
      this.#send({ call: id, method, params });
      return await answer.promise;
    } finally {
      signal?.removeEventListener("abort", cancel);
      this.#waiting.delete(id);
    }
  }

  /** @param {Json} frame */
  receive(frame) {
    if ("call" in frame) return void this.#serve(frame);
    if ("cancel" in frame) return this.#serving.get(frame.cancel)?.abort();
    const call = this.#waiting.get(frame.part ?? frame.reply);
    if (!call) return;
    if ("part" in frame) call.items = call.items.concat(frame.items);
    else if (frame.error) call.reject(new Error(frame.error.message));
    else call.resolve({ result: frame.result, items: call.items });
  }

  /** Fails every call to Python, now and from now on, so that upstream unwinds. */
  close() {
    this.#closed = true;
    for (const [id, call] of this.#waiting) {
      this.#send({ cancel: id });
      call.reject(new Error("Hermes has exited"));
    }
  }

  /** @param {Json} frame */
  async #serve({ call: id, method, params }) {
    const controller = new AbortController();
    this.#serving.set(id, controller);
    try {
      if (!Object.hasOwn(this.methods, method)) throw new Error(`unknown method ${method}`);
      /** @type {Request} */
      const request = {
        signal: controller.signal,
        sendPart: (items) => this.#send({ part: id, items }),
      };
      this.#send({ reply: id, result: (await this.methods[method](params, request)) ?? null });
    } catch (error) {
      const typed = error instanceof Failure ? { ...error.details, code: error.code } : {};
      this.#send({ reply: id, error: { ...typed, message: describe(error) } });
    } finally {
      this.#serving.delete(id);
    }
  }

  /** @param {Json} frame */
  #send(frame) {
    this.#write(encode(frame));
  }
}
