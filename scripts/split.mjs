// Splits the wasm for the page into what its first screen needs, and the rest. pkg/parts.js joins them.
//
// In the first part, a deferred function is a stub that calls slot 0 of a new table, which loads the rest, and
// then its own slot. The rest is the same module with the other bodies left empty; it imports the first part's
// memory, tables and globals, and fills the slots. Indices stay the same, so no instruction is rewritten, and any
// choice of deferred functions is correct.
import {
  bodies,
  ID,
  join,
  list,
  number,
  open,
  Reader,
  readModule,
  replace,
  sized,
  writeModule,
} from "../pkg/sections.js";

/** @import { Section } from "../pkg/sections.js" */

const DEFERRED_MODULES = [
  "passes::(offload::(?!presets)|quantize::(ptq|qnn::canonicalize)|general::(simplify|layout|fuse|forms))",
  "rewrite::(pattern|forward)",
  "ops::tensor::(dynamic|einsum|fast_math|gather|scatter|select|signal|sort)",
  "ops::nn::(interpolate|loss|neighbours|rearrange|resize|sample)",
  "import::(?!is_torchscript|graph::find_start)",
  "(wasm::)?debug",
  "tensor::formats::(npy|npz|plain|safetensors|zip)",
].join("|");
const DEFERRED_EXPORTS = "compare|importTorchScript|readTensors|reduce_|verify_|writeNp";

/**
 * A module's own functions, and generic ones that were made for its closures. Those made for its types are not
 * among them: the compiler merges such a function with its twins for other types.
 */
const DEFERRED = new RegExp(
  `^<?relay_playground::(${DEFERRED_MODULES})|::(${DEFERRED_MODULES})[\\w:>]*\\{closure|^(${DEFERRED_EXPORTS})`,
);

/** A stub would save next to nothing on a body this small. */
const SMALL_BYTES = 100;

const OP = { end: 0x0b, callIndirect: 0x11, localGet: 0x20, i32Const: 0x41 };
const FUNCREF = 0x70;

const name = (/** @type {string} */ text) => sized(new TextEncoder().encode(text));

/** @param {Section[]} sections @returns {Map<number, string>} */
function functionNames(sections) {
  const FUNCTION_NAMES = 1;
  const text = (/** @type {Reader} */ reader) => new TextDecoder().decode(reader.sized());
  const customs = sections.filter(({ id }) => id === ID.custom).map(({ bytes }) => new Reader(bytes));
  const names = customs.find((reader) => text(reader) === "name")?.sections() ?? [];
  const CRATE_HASH = /\[[0-9a-f]+\]/g;
  return new Map(
    open(names, FUNCTION_NAMES).list((reader) => [reader.number(), text(reader).replace(CRATE_HASH, "")]),
  );
}

/** @param {Reader} reader */
function readLimits(reader) {
  const hasMaximum = reader.number();
  return [hasMaximum, ...number(reader.number()), ...(hasMaximum ? number(reader.number()) : [])];
}

/** Its value is an `i32.const`. @param {Reader} reader */
function readGlobalType(reader) {
  const [valueType, isMutable] = Array.from({ length: 5 }, () => reader.number());
  return [Number(valueType), Number(isMutable)];
}

/** A list section with more items at its end. @param {Section[]} sections @param {number} id @param {Uint8Array[]} items */
function extended(sections, id, items) {
  const reader = open(sections, id);
  return join([number(reader.number() + items.length), reader.bytes.subarray(reader.offset), ...items]);
}

/** The exports and imports by which the parts share tables, memory and globals. @param {Section[]} sections @param {number[]} slotsType */
function sharedState(sections, slotsType) {
  const tables = open(sections, ID.table).list((reader) => [reader.number(), ...readLimits(reader)]);
  const kinds = [
    [],
    [...tables, slotsType],
    open(sections, ID.memory).list(readLimits),
    open(sections, ID.global).list(readGlobalType),
  ];
  const shared = kinds.flatMap((types, kind) =>
    types.map((type, index) => ({
      kind,
      index,
      type,
      field: name(type === slotsType ? "slots" : `shared${kind}_${index}`),
    })),
  );
  return {
    slotsTable: tables.length,
    exports: shared.map(({ kind, index, field }) => join([field, [kind], number(index)])),
    imports: shared.map(({ kind, type, field }) => join([name("first"), field, [kind], type])),
  };
}

/** @param {{ params: number, results: number }[]} types @param {number} type @param {number} table @param {number} slot */
function stub(types, type, table, slot) {
  const NO_LOCALS = [0];
  const call = (/** @type {number} */ slot, /** @type {number} */ type) => [
    OP.i32Const,
    ...number(slot),
    OP.callIndirect,
    ...number(type),
    table,
  ];
  const loadRest = call(
    0,
    types.findIndex(({ params, results }) => !params && !results),
  );
  const args = Array.from({ length: types[type]?.params ?? 0 }, (_, index) => [
    OP.localGet,
    ...number(index),
  ]);
  return join([NO_LOCALS, loadRest, ...args, call(slot, type), [OP.end]]);
}

/** @param {Uint8Array} module With its function names. */
export function split(module) {
  const named = readModule(module);
  const [names, sections] = [functionNames(named), named.filter(({ id }) => id !== ID.custom)];
  const types = open(sections, ID.type).list((reader) => {
    reader.number();
    return { params: reader.sized().length, results: reader.sized().length };
  });
  const typeOf = open(sections, ID.function).list((reader) => reader.number());
  const imported = open(sections, ID.import).number();
  const code = bodies(sections);
  const deferred = code.flatMap((body, at) =>
    body.length > SMALL_BYTES && DEFERRED.test(names.get(imported + at) ?? "") ? [at] : [],
  );
  const slots = new Map(deferred.map((at, position) => [at, position + 1]));

  const slotsType = [FUNCREF, 0, ...number(slots.size + 1)];
  const { slotsTable, exports, imports } = sharedState(sections, slotsType);
  const stubbed = code.map((body, at) =>
    slots.has(at) ? stub(types, Number(typeOf[at]), slotsTable, Number(slots.get(at))) : body,
  );
  const first = replace(sections, {
    [ID.table]: extended(sections, ID.table, [join([slotsType])]),
    [ID.export]: extended(sections, ID.export, exports),
    [ID.code]: list(stubbed.map(sized)),
  });

  const fromSlotOne = [2, slotsTable, OP.i32Const, 1, OP.end, 0];
  const kept = sections.filter(({ id }) =>
    [ID.type, ID.import, ID.function, ID.element, ID.code].includes(id),
  );
  const rest = replace(kept, {
    [ID.import]: extended(sections, ID.import, imports),
    [ID.element]: extended(sections, ID.element, [
      join([fromSlotOne, list(deferred.map((at) => number(imported + at)))]),
    ]),
    [ID.code]: list(code.map((body, at) => sized(slots.has(at) ? body : []))),
  });
  return { first: writeModule(first), rest: writeModule(rest), withoutNames: writeModule(sections) };
}
