// Uses the installed TypeScript library as a program would. It is given the size of its large file.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import * as hutch from "hutch";

const MEET = "exec 3<>meeting; echo $0 >>met; read -r _ <&3; echo $0";
const WAIT = "x += 1; import os, time; os.mkdir('begun'); time.sleep(600)";
const start = (options = {}) => hutch.Sandbox.start("driven.hutch", { emulate: true, timeout: 120000, ...options });

{
  await using box = await start();
  const until = (line: string) => box.exec(["sh", "-c", `until ${line}; do sleep 0.2; done`]);

  await box.write("a/b.txt", "строка\n");
  assert.equal((await box.eval("x = 6; print(open('a/b.txt').read()[0]); x * 7")).text, "с\n42");
  const options = { stdin: "in ", env: { A: "b" }, workdir: "a" };
  assert.equal((await box.exec(["sh", "-c", "cat; echo $A $PWD"], options)).text, "in b /tmp/a\n");
  const mark = await box.checkpoint();
  await box.exec(["rm", "a/b.txt"]);
  await assert.rejects(box.read("a/b.txt"), { name: "FileError", errno: 2 });

  const cut = assert.rejects(box.exec(["sh", "-c", "mkdir begun; sleep 600"]), hutch.RolledBackError);
  await until("rmdir begun");
  await box.rollback(mark);
  await cut;
  assert.equal(Buffer.from(await box.read("a/b.txt")).toString(), "строка\n");

  // None of these ends until all have begun.
  await box.exec(["sh", "-c", "mkfifo meeting; >met"]);
  const numbers = Array.from({ length: 20 }, (_, number) => `${number}`);
  const answers = Promise.all(numbers.map((number) => box.exec(["sh", "-c", MEET, number])));
  await until("[ $(wc -l <met) = 20 ] && seq 20 >meeting");
  assert.deepEqual((await answers).map((answer) => answer.text.trim()), numbers);

  const interrupted = assert.rejects(box.eval(WAIT), /KeyboardInterrupt/);
  await until("rmdir begun");
  box.interrupt();
  await interrupted;
  const controller = new AbortController();
  const aborted = assert.rejects(box.eval(WAIT, { signal: controller.signal }), { name: "AbortError" });
  await until("rmdir begun");
  controller.abort();
  await aborted;
  await assert.rejects(box.eval("while True: pass", { timeout: 1000 }), hutch.CallTimeout);
  await assert.rejects(box.eval("x / 0"), hutch.ProgramError);
  assert.equal((await box.eval("x")).value, "8");
  assert.equal((await box.exec(["false"], { check: false })).status, 1);

  const large = randomBytes(Number(process.argv[2]));
  await box.write("large", large);
  assert.ok(large.equals(await box.read("large")));
  await assert.rejects(box.write("/usr/large", large), { errno: 30 });
}

await assert.rejects(hutch.Sandbox.start("absent.hutch"), hutch.RefusedError);
await assert.rejects(start({ program: "absent" }), /can't start hutch/);
{
  await using box = await start({ limits: { time: "2s" } });
  await assert.rejects(box.exec(["sleep", "600"]), hutch.LimitError);
}

// Nothing closes this one.
await (await start({ name: "orphan" })).exec(["true"]);
