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

export interface Relay {
  /** The typed module after the passes, as TVM prints it, then `#[metadata]` if it has constants. */
  optimize(source: string, passes?: readonly Pass[]): string;
  prepare(source: string, options?: PrepareOptions): Program;
}

/**
 * Starts a fresh WebAssembly instance. An error that is not a `RelayError` or a `TypeError` is a bug that
 * ends its instance: call `load` again.
 */
export function load(): Promise<Relay>;
