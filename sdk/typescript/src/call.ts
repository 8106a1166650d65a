/** One call, with no input or output of its own. Every reply is taken to be hostile. */
import {
  EndedError,
  GuestError,
  LimitError,
  ProgramError,
  RefusedError,
  RolledBackError,
} from "./errors.js";
import type { EvalResult, ExecResult } from "./results.js";

export const [EXEC, EVAL, READ, WRITE] = [1, 2, 3, 4];
const [CREDIT, INPUT, INPUT_END, SIGNAL] = [10, 11, 12, 13];
export const [STDOUT, STDERR] = [20, 21];
const [VALUE, TRACEBACK, FIGURE, NOTE, READING, DONE, CUT] = [22, 23, 24, 25, 26, 27, 30];
const CUTS = [EndedError, RefusedError, LimitError, RolledBackError];

const HEADER_SIZE = 8;
const PAYLOAD_MAX = 128 << 10;
const WINDOW = 256 << 10;
const QUOTED_MAX = 2000;

/** About what it costs to keep a piece of the reply, beside its bytes. */
const PIECE_COST = 128;

export type Listener = (data: Uint8Array) => void;

function frame(kind: number, payload: Uint8Array | number): Buffer {
  const data = Buffer.alloc(HEADER_SIZE + (typeof payload === "number" ? 4 : payload.length));
  data.writeUInt16LE(kind);
  data.writeUInt32LE(data.length - HEADER_SIZE, 4);
  if (typeof payload === "number") data.writeUInt32LE(payload, HEADER_SIZE);
  else data.set(payload, HEADER_SIZE);
  return data;
}

export const INTERRUPT: Uint8Array = frame(SIGNAL, 2);

/** The end of a guest's text, for a message that may reach a terminal. */
function printable(text: string): string {
  const escaped = (character: string) => `\\u{${character.codePointAt(0)?.toString(16)}}`;
  return text
    .slice(-QUOTED_MAX)
    .replace(/(?!\n)\p{C}/gu, escaped)
    .trim();
}

/** Send what outgoing() gives and take() what comes, until there is a status. */
export class Call {
  status: number | undefined;
  room = 0;
  listeners = new Map<number, Listener | undefined>();

  #queue: Buffer[];
  #input: Uint8Array | undefined;
  #unacknowledged = 0;
  #consumed = 0;
  #rest: Buffer = Buffer.alloc(0);
  #streams = new Map<number, Buffer[]>();
  #figures: Buffer[] = [];

  constructor(verb: number, parts: string[], stdin?: Uint8Array | string) {
    if (parts.some((part) => part.includes("\0")))
      throw new TypeError("an argument, a path or code can't hold a NUL character");
    const request = Buffer.from(`${parts.join("\0")}\0${stdin === undefined ? "" : "i\0"}`);
    if (request.length > PAYLOAD_MAX)
      throw new LimitError("a request may have 128 KiB: put the text in a file");
    this.#queue = [frame(verb, request)];
    this.#input = typeof stdin === "string" ? Buffer.from(stdin) : stdin;
  }

  outgoing(): Uint8Array[] {
    if (this.#consumed >= WINDOW / 4) {
      this.#queue.push(frame(CREDIT, this.#consumed));
      this.#consumed = 0;
    }
    while (this.#input && this.#unacknowledged < WINDOW) {
      const piece = this.#input.subarray(0, Math.min(WINDOW - this.#unacknowledged, PAYLOAD_MAX));
      this.#queue.push(frame(piece.length ? INPUT : INPUT_END, piece));
      this.#unacknowledged += piece.length;
      this.#input = piece.length ? this.#input.subarray(piece.length) : undefined;
    }
    return this.#queue.splice(0);
  }

  take(more: Uint8Array): void {
    let data = Buffer.concat([this.#rest, more]);
    while (this.status === undefined && data.length >= HEADER_SIZE) {
      const end = HEADER_SIZE + data.readUInt32LE(4);
      if (end > HEADER_SIZE + PAYLOAD_MAX)
        throw new GuestError("the guest sent a frame that is too long");
      if (end > data.length) break;
      this.#takeFrame(data.readUInt16LE(), data.subarray(HEADER_SIZE, end));
      data = data.subarray(end);
    }
    this.#rest = data;
  }

  #takeFrame(kind: number, payload: Buffer): void {
    const number = payload.length >= 4 ? payload.readUInt32LE() : Number.NaN;
    if (kind >= STDOUT && kind <= NOTE) {
      this.#consumed += HEADER_SIZE + payload.length;
      this.#takeOutput(kind, payload);
    } else if (kind === CREDIT && number <= this.#unacknowledged) {
      this.#unacknowledged -= number;
    } else if (kind === DONE && number < 256) {
      this.status = number;
    } else if (kind === CUT) {
      throw new (CUTS[number] ?? EndedError)(printable(payload.toString("utf8", 4)));
    } else if (kind !== READING) {
      throw new GuestError(`the guest sent a malformed frame of type ${kind}`);
    }
  }

  #takeOutput(kind: number, payload: Buffer): void {
    const listener = this.listeners.get(kind);
    if (listener) {
      listener(payload);
      return;
    }
    this.room -= Math.max(payload.length, PIECE_COST);
    if (this.room < 0) throw new LimitError("the reply is larger than the sandbox's maxReply");
    if (kind === FIGURE && !payload.length) {
      this.#figures.push(this.#bytes(FIGURE));
      return;
    }
    const pieces = this.#streams.get(kind) ?? [];
    pieces.push(Buffer.from(payload)); // a copy, which does not keep what came beside it
    this.#streams.set(kind, pieces);
  }

  #bytes(kind: number): Buffer {
    const pieces = this.#streams.get(kind) ?? [];
    this.#streams.delete(kind);
    return Buffer.concat(pieces);
  }

  execResult(check: boolean, error = ProgramError): ExecResult {
    const stdout = this.#bytes(STDOUT);
    const stderr = Buffer.concat([this.#bytes(STDERR), this.#bytes(NOTE)]);
    const status = this.status ?? 0;
    const result = {
      status,
      stdout,
      stderr,
      get text() {
        return stdout.toString();
      },
    };
    if (check && status) {
      const said = printable(stderr.subarray(-QUOTED_MAX).toString());
      throw new error(`status ${status}${said && `: ${said}`}`, result);
    }
    return result;
  }

  evalResult(check: boolean): EvalResult {
    const [stdout = "", stderr = "", value, traceback, note] = [
      STDOUT,
      STDERR,
      VALUE,
      TRACEBACK,
      NOTE,
    ].map((kind) => this.#bytes(kind).toString() || undefined);
    const status = this.status ?? 0;
    const text = [note, stdout, value, traceback].reduce<string>(
      (shown, part) => (part ? shown + (!shown || shown.endsWith("\n") ? "" : "\n") + part : shown),
      "",
    );
    const result = { status, stdout, stderr, value, traceback, figures: this.#figures, note, text };
    if (check && status)
      throw new ProgramError(
        printable(`${note ?? ""}\n${traceback ?? ""}`) || `status ${status}`,
        result,
      );
    return result;
  }
}
