/** What commands and code give back. */

export interface ExecResult {
  /** As a shell would give it: 128 plus its number for a signal. */
  status: number;
  stdout: Uint8Array;
  stderr: Uint8Array;
  /** Its stdout, as UTF-8. */
  readonly text: string;
}

export interface EvalResult {
  /** 0, or 1 after an exception, 130 after an interrupt, and 125 if the interpreter died. */
  status: number;
  stdout: string;
  stderr: string;
  /** The repr() of a last expression, unless that is None. */
  value: string | undefined;
  traceback: string | undefined;
  /** PNG files. */
  figures: Uint8Array[];
  /** Says so if the interpreter has lost its state. */
  note: string | undefined;
  /** What a notebook would show, but for stderr and figures. */
  text: string;
}
