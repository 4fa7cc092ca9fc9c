// Frames are JSON objects, one to a line. No I/O here; _framing.py is the other half.

export const MAX_FRAME_BYTES = 64 * 1024 * 1024;
const BATCH_CHARACTERS = 1024 * 1024;
const MARK = '{"bridge":1,';
const LINE_FEED = 10;

/** @typedef {Record<string, any>} Json */

/**
 * The leading line feed ends whatever a stray writer left unfinished.
 * @param {Json} frame
 */
export function encode(frame) {
  const line = `\n${MARK}${JSON.stringify(frame).slice(1)}\n`;
  if (Buffer.byteLength(line) > MAX_FRAME_BYTES) {
    throw new RangeError(`a frame is larger than the limit of ${MAX_FRAME_BYTES} bytes`);
  }
  return line;
}

/** Splits on line feeds only: readline would also split at U+2028. */
export class Decoder {
  /** @type {Buffer[]} */
  #pieces = [];

  /** @param {Buffer} chunk */
  *feed(chunk) {
    let start = 0;
    for (let end = chunk.indexOf(LINE_FEED); end >= 0; end = chunk.indexOf(LINE_FEED, start)) {
      const line = Buffer.concat([...this.#pieces, chunk.subarray(start, end)]).toString();
      this.#pieces = [];
      start = end + 1;
      if (line.startsWith(MARK)) yield/** @type {Json} */ (JSON.parse(line));
    }
    if (start < chunk.length) this.#pieces.push(chunk.subarray(start));
  }
}

/**
 * Groups items so that a long list crosses the pipe in frames of about a megabyte.
 * @template T
 * @param {Iterable<[item: T, characters: number]>} sized
 */
export function* batches(sized) {
  /** @type {T[]} */
  let batch = [];
  let total = 0;
  for (const [item, characters] of sized) {
    if (batch.length > 0 && total + characters > BATCH_CHARACTERS) {
      yield batch;
      [batch, total] = [[], 0];
    }
    batch.push(item);
    total += characters;
  }
  if (batch.length > 0) yield batch;
}
