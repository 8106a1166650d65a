// The official client uses every tool of `hutch mcp`, on one version of the protocol.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [version, depth] = process.argv.slice(2);
const client = new Client(
  { name: "test", version: "1" },
  version >= "2026" ? { versionNegotiation: { mode: { pin: version } } } : { supportedProtocolVersions: [version] },
);
const args = ["mcp", "driven-fully.hutch", "--emulate", "--bind", "repo=project", "--name", "model"];
await client.connect(new StdioClientTransport({ command: "hutch", args, env: process.env }));
assert.equal(client.getNegotiatedProtocolVersion(), version);
assert.match(client.getInstructions(), /project is in \/repo.*at most granted\.test:443/);

const call = (name, given = {}, options = {}) =>
  client.callTool({ name, arguments: given }, { timeout: 150000, ...options });
async function check(name, given, wanted, isError = false) {
  const result = await call(name, given);
  assert.match(result.content[0].text, wanted);
  assert.equal(result.isError, isError);
  return result.content[0].text;
}

const names = (await client.listTools()).tools.map((tool) => tool.name).join(" ");
assert.equal(names, "exec python read_file write_file edit_file checkpoint rollback changes");
assert.doesNotMatch(execFileSync("hutch", ["ps"]).toString(), /model/);

await check("write_file", { path: "new/a.txt", content: "один\ntwo\ntwo\n" }, /written/);
await check("edit_file", { path: "new/a.txt", old_text: "один", new_text: "one" }, /written/);
await check("read_file", { path: "new/a.txt", limit: 1 }, /^one\n.*offset 2/);
await check("exec", { command: "cat; echo noise >&2; exit 3", stdin: "in" }, /^in\n\[stderr\]\nnoise\n.*status 3/, true);
await check("python", { code: "x = 6\nx * 7", timeout: null }, /^42$/);
const mark = await check("checkpoint", {}, /^1$/);
await check("exec", { args: ["rm", "-r", "new"] }, /status 0/);
await check("changes", {}, /nothing has changed/);
await check("rollback", { checkpoint: mark }, /as it was/);
await check("changes", {}, /^diff --git a\/new\/a.txt.*\+one/s);

if (depth === "deep") {
  await check("edit_file", { path: "new/a.txt", old_text: "two", new_text: "2" }, /2 times/, true);
  await check("edit_file", { path: "new/a.txt", old_text: "six", new_text: "6" }, /not in/, true);
  await Promise.all([
    call("edit_file", { path: "new/a.txt", old_text: "two", new_text: "2", replace_all: true }),
    call("edit_file", { path: "new/a.txt", old_text: "one", new_text: "1" }),
  ]);
  await check("read_file", { path: "new/a.txt" }, /^1\n2\n2\n$/);
  await check("read_file", { path: "absent" }, /No such file/, true);
  await check("read_file", { path: "/dev/zero" }, /larger than 8MiB/, true);
  await check("read_file", { path: "/usr/bin/sed" }, /binary file/, true);
  await check("exec", { cmd: "ls" }, /takes no argument "cmd"/, true);
  await check("rollback", { checkpoint: "20260101-000000-00000000-00000000" }, /no such/, true);
  await assert.rejects(call("band", { name: "wide" }), /no such tool/);

  const long = await check("exec", { command: "seq 200000" }, /^1\n2\n.*bytes are cut here.*\n200000\n$/s);
  assert.ok(long.length < 25000);
  await check("exec", { command: "echo begun; sleep 600", timeout: 2 }, /^begun\n.*timeout of 2s/, true);

  const png = "b'\\x89PNG\\r\\n\\x1a\\nbody'";
  const drawn = await call("python", { code: `class A:\n  def _repr_png_(self): return ${png}\nopen('/tmp/a', 'wb').write(${png})\nA()` });
  const image = { type: "image", mimeType: "image/png", data: "iVBORw0KGgpib2R5" };
  assert.deepEqual(drawn.content[1], image);
  assert.deepEqual((await call("read_file", { path: "/tmp/a" })).content, [image]);

  const controller = new AbortController();
  const command = "echo $$ >/tmp/pid; exec sleep 600";
  const cancelled = assert.rejects(call("exec", { command }, { signal: controller.signal }));
  await call("exec", { command: "until [ -s /tmp/pid ]; do sleep 0.1; done" });
  controller.abort();
  await cancelled;
  await check("exec", { command: "while kill -0 $(cat /tmp/pid); do sleep 0.1; done 2>&-", timeout: 60 }, /status 0/);

  // The gate denies this name before any query.
  const code = "import socket; socket.create_connection(('other.test', 443))";
  await check("python", { code }, /gaierror.*denied:\n\[host-not-granted\] other\.test.*ask the user/s, true);
  await check("python", { code: "x" }, /^6$/);
}
await client.close();
