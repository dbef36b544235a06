/** What crosses from the wasm to the page. The declarations are generated from the Rust. */
import type { Repro, Stages, Summary } from "../../pkg/wasm/relay.js";

export type * from "../../pkg/wasm/relay.js";
export type { Message as Diagnostic } from "../../pkg/wasm/relay.js";

/** All that decides the IR and the numbers. */
export type Project = Omit<Repro, "view">;

/** A compiled project. */
export type Build = Summary & Stages;
