/** The launcher's process, and the commands that steer it. */
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { closeSync, openSync, readFileSync, unlinkSync } from "node:fs";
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

function command(program: string, words: string[], failure = HutchError): Promise<Uint8Array> {
  const options = { encoding: "buffer", maxBuffer: 1 << 30 } as const;
  return new Promise((resolve, reject) => {
    const child = execFile(program, words, options, (error, stdout, stderr) => {
      const said = stderr
        .toString()
        .trim()
        .replace(/^hutch: error: /, "");
      if (!error) resolve(stdout);
      else if (error.syscall) reject(new HutchError(`can't start hutch: ${error.message}`));
      else reject(new (error.code === 1 ? RefusedError : failure)(said || error.message));
    });
    child.stdin?.end();
  });
}

/** `run` would start an image's own program. This refuses such an image, and boots nothing. */
export async function needExecutor(program: string, image: string): Promise<void> {
  await command(program, ["mcp", image], RefusedError);
}

/** The run ends when nobody reads its stdout any more, and so with this process. */
export class Run {
  id = "";
  address: string | undefined;

  #process: ChildProcess;
  #ended: Promise<RunResult>;
  #folder: number | undefined;

  constructor(
    readonly program: string,
    words: string[],
  ) {
    const report = openNameless();
    this.#process = spawn(program, ["run", ...words, "--result=/dev/fd/3"], {
      stdio: ["ignore", "pipe", "inherit", report],
      detached: true,
    });
    this.#ended = new Promise<RunResult>((resolve) => {
      this.#process.on("error", (error) =>
        resolve({ error: `can't start hutch: ${error.message}` }),
      );
      this.#process.on("exit", () => resolve(JSON.parse(readFileSync(report, "utf8") || "{}")));
    }).finally(() => {
      this.address = undefined;
      for (const fd of [report, this.#folder]) if (fd !== undefined) closeSync(fd);
    });
  }

  async start(): Promise<void> {
    const stdout = this.#process.stdout as Socket;
    const line = new Promise((resolve) => stdout.once("data", resolve));
    const first = await Promise.race([line, this.#ended]);
    this.id = Buffer.isBuffer(first) ? first.toString().trim() : "";

    const listed = this.id ? await this.command("ps", "--format=json") : '{"runs": []}';
    const runs: { id: string; calls?: string }[] = JSON.parse(listed.toString()).runs;
    const path = runs.find((run) => run.id === this.id)?.calls;
    if (!path) throw new RefusedError((await this.end()).error ?? "the run has ended");
    this.#folder = openSync(dirname(path), "r");
    this.address = `/proc/self/fd/${this.#folder}/${basename(path)}`; // the whole path may be too long

    // A sandbox that nobody closes does not keep its program from ending.
    stdout.unref();
    this.#process.unref();
  }

  end(): Promise<RunResult> {
    this.#process.ref();
    this.#process.stdout?.destroy();
    return this.#ended;
  }

  async explainEnd(): Promise<HutchError> {
    const result = await this.end();
    return new (result.limit ? LimitError : EndedError)(result.error ?? "the run has ended");
  }

  command(...words: string[]): Promise<Uint8Array> {
    return command(this.program, words);
  }
}
