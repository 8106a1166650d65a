// The TypeScript library's parser: hostile replies end in its own errors, however the bytes arrive.
import assert from "node:assert/strict";
import { Call } from "./node_modules/hutch/dist/call.js";
import { HutchError } from "./node_modules/hutch/dist/errors.js";

let state = 1;
function roll(sides) {
  state = (state * 48271) % 0x7fffffff;
  return state % sides;
}

function frame(kind, payload) {
  return [kind, 0, 0, 0, payload.length, 0, 0, 0, ...payload];
}

function outcome(data, step) {
  const call = new Call(2, ["a1"], "input");
  call.room = 1 << 20;
  call.outgoing();
  try {
    for (let start = 0; start < data.length; start += step) call.take(data.subarray(start, start + step));
  } catch (error) {
    assert.ok(error instanceof HutchError, error);
    return error.name;
  }
  return call.evalResult(false);
}

const kinds = new Set();
for (let round = 0; round < 3000; round++) {
  const pieces = Array.from({ length: 5 }, () =>
    frame([10, 20, 21, 22, 23, 24, 25, 26, 27, 30, 99][roll(11)], Array.from({ length: roll(6) }, () => roll(256))),
  );
  const data = Buffer.from(pieces.flat());
  data[roll(data.length)] ^= roll(256);
  const whole = outcome(data, data.length);
  assert.deepEqual(outcome(data, 3), whole);
  kinds.add(typeof whole === "string" ? whole : "result");
}
assert.ok(["GuestError", "EndedError", "result"].every((kind) => kinds.has(kind)));
assert.equal(outcome(Buffer.from(Array(20000).fill(frame(24, [])).flat()), 4096), "LimitError");
