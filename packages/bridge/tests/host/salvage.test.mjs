import assert from "node:assert/strict";
import { test } from "node:test";
import { salvage } from "../../src/magic_hermes_bridge/host/salvage.mjs";

const PROMPT = "<new_messages>\n\nMessages 5-20:\n\nU: see\nMessages 5-9:\n</new_messages>";
const part = (start, end) => `<compartment start="${start}" end="${end}"><p1>x</p1></compartment>`;
const output = (body) => `<output><compartments>${body}</compartments><facts/></output>`;

test("a covered prefix gets its marker, whatever the conversation itself says", () => {
  const prefix = output(part(5, 8) + part(9, 12));
  assert.equal(salvage(PROMPT, prefix), `${prefix}\n<unprocessed_from>13</unprocessed_from>`);
});

const untouched = {
  "full coverage": output(part(5, 20)),
  "a range past the chunk": output(part(5, 30)),
  "a late start": output(part(7, 12)),
  "a marker of its own": `${output(part(5, 12))}<unprocessed_from>x</unprocessed_from>`,
  "no compartments": output(""),
  "an unclosed document": `<output><compartments>${part(5, 12)}`,
  "an unclosed compartment": output(`${part(5, 12)}<compartment start="13" end="20"><p1>`),
};
for (const [name, text] of Object.entries(untouched)) {
  test(`output with ${name} is left alone`, () => assert.equal(salvage(PROMPT, text), text));
}
