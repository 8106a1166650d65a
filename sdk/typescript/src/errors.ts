/** Errors that tell a refusal, a limit and the program's own failure apart. */
import type { EvalResult, ExecResult } from "./results.js";

/** Any of the others, or a failure of hutch's own. */
export class HutchError extends Error {
  override name = this.constructor.name;
}

/** The host did not start the image or the fork, or did not pass the request on. */
export class RefusedError extends HutchError {}

/** The run or the call has reached a limit. */
export class LimitError extends HutchError {}

/** The call's own timeout. A command is killed, and code is interrupted. */
export class CallTimeout extends LimitError {}

/** The run was stopped or has ended, before the call did. */
export class EndedError extends HutchError {}

/** The run was rolled back during the call, and goes on. */
export class RolledBackError extends HutchError {}

/** The guest's reply broke the rules. */
export class GuestError extends HutchError {}

/** A command's status was not 0, or code raised an exception. */
export class ProgramError extends HutchError {
  constructor(
    message: string,
    readonly result: ExecResult | EvalResult,
  ) {
    super(message);
  }
}

/** The guest could not read or write a file. */
export class FileError extends ProgramError {
  get errno(): number {
    return this.result.status;
  }
}
