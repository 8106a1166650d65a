// The installed library gives the cause of each refusal. Nothing boots here.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { Sandbox } from "hutch";

await assert.rejects(Sandbox.start("busybox.hutch"), /RefusedError: .* has no executor/);

// A hutch whose run cuts one call without reading it, stops listening, and ends soon after.
const fake = `#!/usr/bin/env node
const calls = process.cwd() + "/calls-1";
if (process.argv[2] !== "run") console.log(JSON.stringify({ runs: [{ id: "box", calls }] }));
else {
  const server = require("net").createServer({ pauseOnConnect: true }, (connection) => {
    server.close();
    connection.write(Buffer.from("1e00000007000000" + "02000000637574", "hex"), () => connection.destroy());
    require("fs").writeSync(3, '{"limit": "time", "error": "ended"}', 0);
    setTimeout(() => {}, 2000);
  });
  server.listen("calls-1", () => console.log("box"));
}`;
writeFileSync("fake.cjs", fake, { mode: 0o755 });

const box = await Sandbox.start("image", { program: "./fake.cjs" });
const writing = box.write("a", "input");
Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500); // so the cut precedes the request
await assert.rejects(writing, /LimitError: cut/);
await assert.rejects(box.exec(["true"]), /LimitError: ended/);
