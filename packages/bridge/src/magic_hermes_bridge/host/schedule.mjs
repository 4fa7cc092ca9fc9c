// Upstream looks for due work two minutes after it loads and then four times an hour, which a
// sidecar that exits when idle can miss for ever. This brings that same look forward. What runs,
// and when it is due next, stay upstream's decisions.

const IS_THE_TICK = /\brunTick\d*\(/;

export class Schedule {
  /** @type {(() => void) | undefined} */
  #tick;
  #lookedAt = 0;
  /** @type {Set<string>} */
  #projects = new Set();

  get isRunning() {
    return this.#tick !== undefined;
  }

  /** Must come before upstream loads. It starts no timer unless the Dreamer is configured. */
  intercept() {
    const { setInterval } = globalThis;
    Reflect.set(globalThis, "setInterval", (/** @type {any[]} */ ...[callback, ...rest]) => {
      const timed = IS_THE_TICK.test(String(callback)) ? this.#adopt(callback) : callback;
      return Reflect.apply(setInterval, globalThis, [timed, ...rest]);
    });
  }

  /**
   * A task that was due at the last look has had its turn, and its retries keep upstream's pace.
   * @param {string} project
   * @param {(from: number, to: number) => boolean} fellDue
   */
  catchUp(project, fellDue) {
    if (!this.#tick) return false;
    if (this.#projects.has(project) && !fellDue(this.#lookedAt, Date.now())) return false;
    this.#projects.add(project);
    this.#tick();
    return true;
  }

  /** @param {() => void} tick */
  #adopt(tick) {
    this.#tick = () => {
      this.#lookedAt = Date.now();
      tick();
    };
    return this.#tick;
  }
}
