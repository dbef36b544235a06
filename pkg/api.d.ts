/**
 * A pass: its name, Python's spelling such as `"FuseOps(fuse_opt_level=2)"`, or its name and options apart.
 * Names and options are TVM's.
 */
export type Pass = string | { name: string; options?: object };

export type TypedArray =
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Uint8Array
  | Uint16Array
  | Uint32Array
  | BigUint64Array
  | Float32Array
  | Float64Array;

/** Elements in row-major order. `bool` is a `Uint8Array`, and `float16` is its bits in a `Uint16Array`. */
export type Tensor = { dtype: string; shape: number[]; data: TypedArray };

/** Lines and columns count from 1 in the text as it was given; columns count UTF-16 units. */
export type Diagnostic = { message: string; line: number; column: number };

/** What every call throws when the program, a pass or an input is wrong. */
export interface RelayError extends Error {
  name: "RelayError";
  diagnostics: Diagnostic[];
}

export interface PrepareOptions {
  passes?: readonly Pass[];
  /** `"simd"`, the default, is the fast path. `"reference"` is the plain interpreter. */
  backend?: "simd" | "reference";
}

/** A program that is ready to run. */
export interface Program {
  /** The parameters of `@main`, named without the `%`. A size is `null` where the type has `?`. */
  readonly inputs: { name: string; dtype: string; shape: (number | null)[] }[];
  /** Gives the outputs, with tuples flattened. An input that is left out is a seeded sample. */
  run(inputs?: Record<string, Tensor>): Tensor[];
  /** Frees the program's memory now, and not when it is collected. */
  dispose(): void;
}

export interface VerifyOptions {
  passes?: readonly Pass[];
  /** An input that is left out is a seeded sample. */
  inputs?: Record<string, Tensor>;
}

export interface Verification {
  /** No pass is wrong, and there are no findings. */
  ok: boolean;
  /** Each pass against the stage before it. The list ends early at a stage that cannot run. */
  passes: {
    pass: string;
    verdict: "identical" | "within rounding" | "lossy by design" | "wrong";
    /** Of the outputs: `differing` is a share from 0 to 1, `sqnr` is in dB. `null` if they cannot be compared. */
    difference: { largestError: number; differing: number; sqnr: number } | null;
    explanation: string | null;
    /** The first node whose value differs beyond rounding. */
    parting: { op: string; line: number; column: number; before: Tensor; after: Tensor } | null;
  }[];
  findings: (Diagnostic & {
    kind: "overflow" | "division by zero" | "not finite";
    /** `source` is the whole text after the fix. */
    fix: { label: string; source: string } | null;
  })[];
}

export interface ReduceOptions extends VerifyOptions {
  /** The symptom that must stay. */
  keep: "overflow" | "mismatch" | `error:${string}` | `remark:${string}`;
}

export interface Reduction {
  source: string;
  passes: string[];
  /** The values on which the symptom shows. */
  inputs: Record<string, Tensor>;
}

export interface Relay {
  /** The typed module after the passes, as TVM prints it, then `#[metadata]` if it has constants. */
  optimize(source: string, passes?: readonly Pass[]): string;
  prepare(source: string, options?: PrepareOptions): Program;
  /**
   * Relay text for what `print(traced.inlined_graph)` shows. `params` become constants; they are keyed by the
   * dotted path that `prim::GetAttr` reaches.
   */
  importTorchScript(graph: string, params?: Record<string, Tensor>): string;
  /** Runs every stage on the same inputs: does each pass keep the results, and does an integer overflow? */
  verify(source: string, options?: VerifyOptions): Verification;
  /** Shrinks the program and its passes while a symptom stays. */
  reduce(source: string, options: ReduceOptions): Reduction;
}

/**
 * Starts a fresh WebAssembly instance. An error that is not a `RelayError` or a `TypeError` is a bug that
 * ends its instance: call `load` again.
 */
export function load(): Promise<Relay>;
