/** The sandbox. Any number of its calls may be awaited at once. */
import { Socket } from "node:net";
import { resolve } from "node:path";
import { Call, EVAL, EXEC, INTERRUPT, type Listener, READ, STDERR, STDOUT, WRITE } from "./call.js";
import { CallTimeout, EndedError, FileError, HutchError, LimitError } from "./errors.js";
import type { EvalResult, ExecResult } from "./results.js";
import { FirstRun, Fork, needExecutor, type Run, type RunResult } from "./run.js";

/** The options of `hutch fork`. */
export interface ForkOptions {
  bind?: Record<string, string>;
  limits?: Record<string, string>;
  name?: string;
  /** Any others. */
  options?: string[];
}

/** The options of `hutch run`, and two for the calls. */
export interface SandboxOptions extends ForkOptions {
  emulate?: boolean;
  /** The default for each call, in milliseconds; ten minutes if not given. */
  timeout?: number;
  /** The most bytes that a call may return; 256 MiB if not given. */
  maxReply?: number;
  /** The path of `hutch`. */
  program?: string;
}

export interface CallOptions {
  /** In milliseconds. */
  timeout?: number;
  /** Ends the command, or interrupts the code. */
  signal?: AbortSignal;
  /** Whether a status other than 0 is thrown as a ProgramError; true if not given. */
  check?: boolean;
  /** A listener gets that stream as it comes, in place of the result. */
  onStdout?: Listener;
  onStderr?: Listener;
}

export interface ExecOptions extends CallOptions {
  stdin?: Uint8Array | string;
  workdir?: string;
  env?: Record<string, string>;
}

const FAILED = 125;
const DIED = "the run's launcher died, and its work is lost";
const TIMER_MAX = 2 ** 31 - 1;

function pairs(prefix: string, values: Record<string, string> = {}): string[] {
  return Object.entries(values).map(([key, value]) => `${prefix}${key}=${value}`);
}

function flags(options: ForkOptions): string[] {
  return [
    ...(options.options ?? []),
    ...pairs("--bind=", options.bind),
    ...pairs("--limit=", options.limits),
    ...(options.name ? [`--name=${options.name}`] : []),
  ];
}

async function started(run: Run): Promise<Run> {
  await run.start().catch(async (error) => {
    await run.end();
    throw error;
  });
  return run;
}

/** If the host has closed its end, it has first said why. A failed write would drop that unread. */
class Connection extends Socket {
  override _write(data: Uint8Array, encoding: BufferEncoding, done: () => void): void {
    super._write(data, encoding, () => done());
  }

  override _writev(chunks: { chunk: unknown; encoding: BufferEncoding }[], done: () => void): void {
    super._writev?.(chunks, () => done());
  }
}

/** A run of an image that has an executor. */
export class Sandbox {
  #run: Run;
  #options: SandboxOptions;
  #calls = new Set<Socket>();
  #parent: Sandbox | undefined;
  #forks = new Set<Sandbox>(); // that have not been closed
  #hasToldOfEnd = false;

  private constructor(run: Run, options: SandboxOptions) {
    this.#run = run;
    this.#options = options;
  }

  static async start(image: string, options: SandboxOptions = {}): Promise<Sandbox> {
    const program = options.program ?? "hutch";
    await needExecutor(program, resolve(image));
    const words = [resolve(image), ...flags(options), ...(options.emulate ? ["--emulate"] : [])];
    return new Sandbox(await started(new FirstRun(program, words)), options);
  }

  /** By which hutch's commands and the audit log know the run. */
  get id(): string {
    return this.#run.id;
  }

  /** Ends the run and its forks, which hand back outputs and changes. Throws if any is lost. */
  async close(): Promise<RunResult> {
    const result = await this.#run.end();
    const isNews = (result.status ?? FAILED) === FAILED && !this.#hasToldOfEnd;
    this.#hasToldOfEnd = true;
    if (this.#parent) this.#parent.#forks.delete(this);

    let ofFork: Error | undefined;
    for (const fork of [...this.#forks])
      await fork.close().catch((error: Error) => {
        error.message = `the fork ${fork.id}: ${error.message}`;
        ofFork ??= error;
      });
    if (isNews) throw new (result.limit ? LimitError : HutchError)(result.error ?? DIED);
    if (ofFork) throw ofFork;
    return result;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close();
  }

  async exec(args: string[], options: ExecOptions = {}): Promise<ExecResult> {
    if (!Array.isArray(args) || !args.length)
      throw new TypeError('a command is an array of its words, such as ["sh", "-c", line]');
    const parts = [...args.map((word) => `a${word}`), ...pairs("e", options.env)];
    if (options.workdir) parts.push(`d${options.workdir}`);
    const call = await this.#make(new Call(EXEC, parts, options.stdin), options);
    return call.execResult(options.check ?? true);
  }

  /** Runs Python in the interpreter, which keeps its variables. */
  async eval(code: string, options: CallOptions = {}): Promise<EvalResult> {
    return (await this.#make(new Call(EVAL, [`a${code}`]), options)).evalResult(
      options.check ?? true,
    );
  }

  async read(path: string): Promise<Uint8Array> {
    return (await this.#make(new Call(READ, [`a${path}`]))).execResult(true, FileError).stdout;
  }

  /** Makes or replaces the file, whole or not at all, and makes the folders above it. */
  async write(path: string, data: Uint8Array | string): Promise<void> {
    (await this.#make(new Call(WRITE, [`a${path}`], data))).execResult(true, FileError);
  }

  async checkpoint(): Promise<string> {
    return (await this.#steer("checkpoint")).toString().trim();
  }

  async rollback(checkpoint: string): Promise<void> {
    await this.#steer("rollback", "--", checkpoint);
  }

  /** Starts a copy, which ends with this sandbox at the latest. */
  async fork(options: ForkOptions = {}): Promise<Sandbox> {
    if (!this.#run.isAlive) await this.#explainEnd();
    const fork = new Sandbox(await started(new Fork(this.#run, flags(options))), this.#options);
    fork.#parent = this;
    this.#forks.add(fork);
    return fork;
  }

  /** The workspace's changes so far, as a patch. */
  changes(): Promise<Uint8Array> {
    return this.#steer("changes", "--format=patch");
  }

  /** Does what Ctrl-C would to each call that goes on. */
  interrupt(): void {
    for (const connection of this.#calls) connection.write(INTERRUPT);
  }

  async #explainEnd(): Promise<never> {
    this.#hasToldOfEnd = true;
    throw await this.#run.explainEnd();
  }

  #steer(verb: string, ...words: string[]): Promise<Uint8Array> {
    return this.#run.isAlive ? this.#run.command(verb, this.id, ...words) : this.#explainEnd();
  }

  async #make(call: Call, options: CallOptions = {}): Promise<Call> {
    const { signal, timeout = this.#options.timeout ?? 600_000 } = options;
    signal?.throwIfAborted();
    call.room = this.#options.maxReply ?? 256 << 20;
    call.listeners.set(STDOUT, options.onStdout).set(STDERR, options.onStderr);

    const connection = new Connection().connect(this.#run.address ?? (await this.#explainEnd()));
    const { promise, finish } = deferred();
    const timer = setTimeout(
      () => finish(new CallTimeout(`the call did not end in ${timeout} ms`)),
      Math.min(timeout, TIMER_MAX),
    );
    const abort = () => finish(signal?.reason);
    const send = () => {
      if (!connection.writableNeedDrain) for (const data of call.outgoing()) connection.write(data);
    };

    signal?.addEventListener("abort", abort);
    this.#calls.add(connection);
    connection.on("drain", send).on("data", (data) => {
      try {
        call.take(data);
        if (call.status === undefined) send();
        else finish();
      } catch (error) {
        finish(error);
      }
    });
    let hasGone = false;
    connection.on("error", (error: NodeJS.ErrnoException) => {
      hasGone = error.code === "ENOENT" || error.code === "ECONNREFUSED";
    });
    connection.on("close", () => {
      if (hasGone) this.#explainEnd().catch(finish);
      else finish(new EndedError("the run ended before the call did"));
    });
    send();
    try {
      await promise;
      return call;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
      this.#calls.delete(connection);
      connection.destroy();
    }
  }
}

function deferred(): { promise: Promise<void>; finish: (error?: unknown) => void } {
  let finish = (_error?: unknown) => {};
  const promise = new Promise<void>((fulfil, reject) => {
    finish = (error) => (error === undefined ? fulfil() : reject(error));
  });
  return { promise, finish };
}
