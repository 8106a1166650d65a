/** The launcher's process, and the commands that steer it. */
import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { closeSync, existsSync, openSync, readFileSync, unlinkSync } from "node:fs";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { EndedError, HutchError, LimitError, RefusedError } from "./errors.js";

/** Of what `hutch run --result` writes. */
export interface RunResult {
  status?: number;
  ending?: string;
  limit?: string | null;
  error?: string | null;
  [member: string]: unknown;
}

/** A file with no name, so that nothing is left if this process dies. */
function openNameless(): number {
  const path = join(tmpdir(), `hutch-${randomUUID()}`);
  const fd = openSync(path, "wx+", 0o600);
  unlinkSync(path);
  return fd;
}

function readResult(report: number): RunResult {
  return JSON.parse(readFileSync(report, "utf8") || "{}");
}

/** A command that starts a run is given its `report`, and what it remarks is passed on. */
function command(
  program: string,
  words: string[],
  failure = HutchError,
  report?: number,
): Promise<Buffer> {
  const child = spawn(program, words, { stdio: ["ignore", "pipe", "pipe", report ?? "ignore"] });
  const stdout: Buffer[] = [];
  const stderr: Buffer[] = [];
  child.stdout?.on("data", (data) => stdout.push(data));
  child.stderr?.on("data", (data) => stderr.push(data));
  return new Promise((resolve, reject) => {
    child.on("error", (error) => reject(new HutchError(`can't start hutch: ${error.message}`)));
    child.on("close", (status) => {
      const said = Buffer.concat(stderr).toString();
      const cause = said.trim().replace(/^hutch: error: /, "") || `hutch ${words[0]} failed`;
      if (status !== 0) return reject(new (status === 1 ? RefusedError : failure)(cause));
      if (report !== undefined) process.stderr.write(said);
      resolve(Buffer.concat(stdout));
    });
  });
}

/** `run` would start an image's own program. This refuses such an image, and boots nothing. */
export async function needExecutor(program: string, image: string): Promise<void> {
  await command(program, ["mcp", image], RefusedError);
}

export abstract class Run {
  id = "";
  address: string | undefined;

  #folder: number | undefined;

  constructor(readonly program: string) {}

  abstract start(): Promise<void>;
  abstract end(): Promise<RunResult>;

  get isAlive(): boolean {
    return this.address !== undefined && existsSync(this.address);
  }

  async explainEnd(): Promise<HutchError> {
    const result = await this.end();
    return new (result.limit ? LimitError : EndedError)(result.error ?? "the run has ended");
  }

  command(...words: string[]): Promise<Uint8Array> {
    return command(this.program, words);
  }

  protected async findCalls(): Promise<void> {
    const listed = this.id ? await this.command("ps", "--format=json") : '{"runs": []}';
    const runs: { id: string; calls?: string }[] = JSON.parse(listed.toString()).runs;
    const path = runs.find((run) => run.id === this.id)?.calls;
    if (!path) throw new RefusedError((await this.end()).error ?? "the run has ended");
    this.#folder = openSync(dirname(path), "r");
    this.address = `/proc/self/fd/${this.#folder}/${basename(path)}`; // the whole path may be too long
  }

  protected release(report: number): void {
    this.address = undefined;
    for (const fd of [report, this.#folder]) if (fd !== undefined) closeSync(fd);
  }
}

/** It ends when nobody reads its stdout any more, and so with this process. */
export class FirstRun extends Run {
  #process: ChildProcess;
  #ended: Promise<RunResult>;

  constructor(program: string, words: string[]) {
    super(program);
    const report = openNameless();
    this.#process = spawn(program, ["run", ...words, "--result=/dev/fd/3"], {
      stdio: ["ignore", "pipe", "inherit", report],
      detached: true,
    });
    this.#ended = new Promise<RunResult>((resolve) => {
      this.#process.on("error", (error) =>
        resolve({ error: `can't start hutch: ${error.message}` }),
      );
      this.#process.on("exit", () => resolve(readResult(report)));
    }).finally(() => this.release(report));
  }

  async start(): Promise<void> {
    const stdout = this.#process.stdout as Socket;
    const line = new Promise((resolve) => stdout.once("data", resolve));
    const first = await Promise.race([line, this.#ended]);
    this.id = Buffer.isBuffer(first) ? first.toString().trim() : "";
    await this.findCalls();

    // A sandbox that nobody closes does not keep its program from ending.
    stdout.unref();
    this.#process.unref();
  }

  end(): Promise<RunResult> {
    this.#process.ref();
    this.#process.stdout?.destroy();
    return this.#ended;
  }
}

/** It is detached, and ends with its parent at the latest. */
export class Fork extends Run {
  #words: string[];
  #report = openNameless();
  #ended: Promise<RunResult> | undefined;

  constructor(parent: Run, words: string[]) {
    super(parent.program);
    this.#words = ["fork", parent.id, ...words, "--result=/dev/fd/3"];
  }

  async start(): Promise<void> {
    const said = await command(this.program, this.#words, RefusedError, this.#report);
    this.id = said.toString().trim();
    await this.findCalls();
  }

  end(): Promise<RunResult> {
    this.#ended ??= this.#stop().finally(() => this.release(this.#report));
    return this.#ended;
  }

  async #stop(): Promise<RunResult> {
    if (!this.id) return {};
    await this.command("stop", this.id).catch(() => {}); // it may have ended already
    const stdio: StdioOptions = ["ignore", "ignore", "inherit"];
    await once(spawn(this.program, ["wait", this.id], { stdio }), "close");
    return readResult(this.#report);
  }
}
