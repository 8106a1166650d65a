/** Drives a hutch sandbox step by step. The `hutch` command must be installed. */
export * from "./errors.js";
export type { EvalResult, ExecResult } from "./results.js";
export type { CallOptions, ExecOptions, ForkOptions, SandboxOptions } from "./sandbox.js";
export { Sandbox } from "./sandbox.js";
