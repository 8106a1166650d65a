// Forks through the installed TypeScript library. It runs beside the folders that it binds.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { rmdirSync } from "node:fs";
import * as hutch from "hutch";

const bind = { in: "in", repo: "repo", disk: "notes", out: "out", level: "low" };
const box = await hutch.Sandbox.start("forking.hutch", { bind, limits: { forks: "2" }, emulate: true });
const ask = (...words: string[]) => execFileSync("hutch", words).toString();

await box.eval("x = 1");
const fork = await box.fork({ name: "first" });
assert.equal((await fork.eval("x += 1; x")).value, "2");
await fork.write("/repo/new", "kept");
const inner = await fork.fork();
assert.deepEqual([(await inner.eval("x")).value, (await box.eval("x")).value], ["2", "1"]);
await assert.rejects(box.fork(), /RefusedError: .*limits.forks is 2/);
assert.equal((await fork.close()).status, 0);
assert.equal(JSON.parse(ask("ps", "--format=json")).runs.length, 1);
await assert.rejects(inner.fork(), hutch.EndedError);
assert.match(ask("changes", "first", "--format=patch"), /\+kept/);

// Nothing closes this one, and its output has no place.
await (await box.fork({ bind: { out: "gone" } })).write("/out/file", "lost");
rmdirSync("gone");
await assert.rejects(box.close(), /the fork .* output/);
