// The public API, as api.d.ts declares it.
import { instantiate, isRelayError, utf8 } from "./instance.js";

/** @import { Program, Relay } from "./api.js" */

/** Wraps calls into one instance, so that after a trap they fail at once and do not read damaged memory. */
function createGuard() {
  /** @type {unknown} */
  let crash;
  /** @template T @param {() => T} call */
  return (call) => {
    if (crash) throw new Error("this instance has crashed; call load() for a fresh one", { cause: crash });
    try {
      return call();
    } catch (error) {
      if (!isRelayError(error)) crash = error;
      throw error;
    }
  };
}

/** @param {import("./wasm/relay.js").Program} prepared @param {ReturnType<typeof createGuard>} guard @returns {Program} */
function wrapProgram(prepared, guard) {
  let disposed = false;
  return {
    inputs: prepared.inputs(),
    run(inputs = {}) {
      if (disposed) throw new TypeError("the program has been disposed");
      const entries = Object.entries(inputs);
      return guard(() => prepared.run(entries));
    },
    dispose() {
      if (!disposed) guard(() => prepared.free());
      disposed = true;
    },
  };
}

/** @returns {Promise<Relay>} */
export async function load() {
  const wasm = await instantiate();
  const guard = createGuard();
  return {
    optimize(source, passes = []) {
      const text = utf8(source);
      return guard(() => wasm.optimize(text, passes));
    },
    prepare(source, { passes = [], backend = "simd" } = {}) {
      const text = utf8(source);
      return guard(() => wrapProgram(new wasm.Program(text, passes, String(backend)), guard));
    },
  };
}
