// The public API, as api.d.ts declares it.

import { isRelayError } from "./bindings.js";
import { reduce, verify } from "./debug.js";
import { instantiate } from "./instance.js";

/** @import { Program, Relay } from "./api.js" */

/** Wraps calls into one instance, so that after a trap they fail at once and do not read damaged memory. */
class Guard {
  /** @type {unknown} */
  crash;

  /** @template T @param {() => T} action */
  call(action) {
    if (this.crash)
      throw new Error("this instance has crashed; call load() for a fresh one", { cause: this.crash });
    try {
      return action();
    } catch (error) {
      if (!isRelayError(error)) this.crash = error;
      throw error;
    }
  }
}

/** @param {string} source */
function requireString(source) {
  if (typeof source !== "string") throw new TypeError("the source must be a string");
  return source;
}

/** @param {import("./wasm/relay.js").Program} prepared @param {Guard} guard @returns {Program} */
function wrapProgram(prepared, guard) {
  let disposed = false;
  return {
    inputs: prepared.inputs(),
    run(inputs = {}) {
      if (disposed) throw new TypeError("the program has been disposed");
      const entries = Object.entries(inputs);
      return guard.call(() => prepared.run(entries));
    },
    dispose() {
      if (!disposed && !guard.crash) guard.call(() => prepared.free());
      disposed = true;
    },
  };
}

/** @returns {Promise<Relay>} */
export async function load() {
  const wasm = await instantiate();
  const guard = new Guard();
  return {
    optimize(source, passes = []) {
      const text = requireString(source);
      return guard.call(() => wasm.optimize(text, passes));
    },
    prepare(source, { passes = [], backend = "simd" } = {}) {
      const text = requireString(source);
      return guard.call(() => wrapProgram(new wasm.Program(text, passes, String(backend)), guard));
    },
    importTorchScript(graph, params = {}) {
      const [text, entries] = [requireString(graph), Object.entries(params)];
      return guard.call(() => wasm.importTorchScript(text, entries));
    },
    verify(source, { passes = [], inputs = {} } = {}) {
      const [text, entries] = [requireString(source), Object.entries(inputs)];
      return guard.call(() => verify(wasm, text, passes, entries));
    },
    reduce(source, { passes = [], inputs = {}, keep }) {
      const [text, entries] = [requireString(source), Object.entries(inputs)];
      return guard.call(() => reduce(wasm, text, passes, entries, String(keep)));
    },
  };
}
