// A historian that covers the start of its chunk and forgets <unprocessed_from> has still done
// useful work. Adding the marker saves a second model call; upstream's validator has the last word.

const COMPARTMENT = /<compartment\s([^>]*)>.*?<\/compartment>/gs;
const CHUNK = /<new_messages>\s*Messages (\d+)-(\d+):/g;
const CONTAINERS = ["output", "compartments", "compartment", "facts", "events", "meta"];

/**
 * @param {string} prompt
 * @param {string} output
 */
export function salvage(prompt, output) {
  if (output.includes("<unprocessed_from") || !isBalanced(output)) return output;
  const attributes = [...output.matchAll(COMPARTMENT)].map((match) => match[1]);
  const start = Number(attributes[0]?.match(/\bstart="(\d+)"/)?.[1]);
  const end = Number(attributes.at(-1)?.match(/\bend="(\d+)"/)?.[1]);
  const chunk = [...prompt.matchAll(CHUNK)].find((match) => Number(match[1]) === start);
  if (!chunk || !(end < Number(chunk[2]))) return output;
  return `${output}\n<unprocessed_from>${end + 1}</unprocessed_from>`;
}

/**
 * Upstream parses leniently, so with a marker it would accept half a document.
 * @param {string} output
 */
function isBalanced(output) {
  const count = (/** @type {string} */ pattern) => output.split(new RegExp(pattern)).length;
  return CONTAINERS.every((name) => count(`<${name}\\b(?!\\s*/>)`) === count(`</${name}>`));
}
