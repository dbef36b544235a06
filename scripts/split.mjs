// Cuts the wasm in two: the core, and the functions that the page fetches only when it first calls one.
// Binaryen's wasm-split does the like, but its npm package lacks that tool.
import binaryen from "binaryen";

/** @typedef {binaryen.Module} Module */

const NO_MAXIMUM = -1;
/** As text. That is about 200 bytes of code. */
const SHORT_LINES = 120;

/** @template T @param {number} length @param {(index: number) => T} item */
const list = (length, item) => Array.from({ length }, (_, index) => item(index));

/** @param {Module} module */
const functionsOf = (module) =>
  list(module.getNumFunctions(), (index) => binaryen.getFunctionInfo(module.getFunctionByIndex(index)));

/** @param {Module} module */
const globalsOf = (module) =>
  list(module.getNumGlobals(), (index) => binaryen.getGlobalInfo(module.getGlobalByIndex(index)));

/**
 * Equal functions are merged under the name of one, so that of a short function does not tell who calls it.
 * @param {binaryen.FunctionInfo} info
 */
const isShort = ({ body }) => binaryen.emitText(body).split("\n").length < SHORT_LINES;

/** Calls from the core pass through JavaScript, which has no vectors. @param {binaryen.FunctionInfo} info */
const passesVector = ({ params, results }) =>
  [params, results].some((types) => binaryen.expandType(types).includes(binaryen.v128));

/** @param {Module} module */
const dropUnused = (module) => module.runPasses(["remove-unused-module-elements"]);

/** @param {Module} module */
function emit(module) {
  const binary = module.emitBinary();
  // Binaryen's own check minds an import in the table where a function was, though the bytes are right.
  if (!WebAssembly.validate(binary)) throw new Error("cutting the wasm in two gave an invalid module");
  return binary;
}

/**
 * The core keeps the memory, its data and the table. It imports from `deferred` what it calls there, and exports what
 * `deferred` needs of it. What only deferred functions call goes with them.
 * @param {Uint8Array} binary With the names of its functions, which the results lack.
 * @param {(name: string) => boolean} isDeferred
 */
export function split(binary, isDeferred) {
  const [whole, core] = [binaryen.readBinary(binary), binaryen.readBinary(binary)];
  const functions = functionsOf(whole).map((info, index) => ({ ...info, key: index.toString(36) }));
  const [memory, table] = ["0", binaryen.getTableInfo(whole.getTableByIndex(0)).name];

  core.addTableExport(table, "$table");
  const moved = functions.filter((info) => isDeferred(info.name) && !isShort(info) && !passesVector(info));
  for (const { name, key, params, results } of moved) {
    core.removeFunction(name);
    core.addFunctionImport(name, "deferred", key, params, results);
  }
  dropUnused(core);
  const homes = new Map(functionsOf(core).map(({ name, module }) => [name, module]));

  const deferred = new binaryen.Module();
  deferred.setFeatures(whole.getFeatures());
  deferred.setMemory(0, NO_MAXIMUM, null, [], false, false, memory);
  deferred.addMemoryImport(memory, "core", "memory");
  deferred.addTableImport(table, "core", "$table");
  for (const { name, type, mutable } of globalsOf(whole))
    deferred.addGlobalImport(name, "core", `$${name}`, type, mutable);
  for (const { name, key, params, results, vars, body } of functions) {
    if (homes.has(name) && homes.get(name) !== "deferred")
      deferred.addFunctionImport(name, "core", key, params, results);
    else deferred.addFunction(name, params, results, vars, deferred.copyExpression(body));
    if (homes.get(name) === "deferred") deferred.addFunctionExport(name, key);
  }
  dropUnused(deferred);

  for (const { name, base } of functionsOf(deferred)) if (base) core.addFunctionExport(name, base);
  for (const { name, base } of globalsOf(deferred)) if (base) core.addGlobalExport(name, base);
  return { whole: emit(whole), core: emit(core), deferred: emit(deferred) };
}
