// As much of WebAssembly's binary format as it takes to split a module and to join it again.

/** @typedef {{ id: number, bytes: Uint8Array }} Section */
/** @typedef {Uint8Array | number[]} Bytes */

export const ID = {
  custom: 0,
  type: 1,
  import: 2,
  function: 3,
  table: 4,
  memory: 5,
  global: 6,
  export: 7,
  element: 9,
  code: 10,
};
export const HEADER = [0, 97, 115, 109, 1, 0, 0, 0];

export class Reader {
  offset = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
  }

  /** An unsigned LEB128 number. */
  number() {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = this.bytes[this.offset++] ?? 0;
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  }

  /** Bytes that follow their count. */
  sized() {
    const size = this.number();
    this.offset += size;
    return this.bytes.subarray(this.offset - size, this.offset);
  }

  /** @template T @param {(reader: Reader) => T} item */
  list(item) {
    return Array.from({ length: this.number() }, () => item(this));
  }

  /** Ids with their contents, up to the end. @returns {Section[]} */
  sections() {
    const sections = [];
    while (this.offset < this.bytes.length) sections.push({ id: this.number(), bytes: this.sized() });
    return sections;
  }
}

/** LEB128 that reads the same signed and unsigned. @param {number} value @returns {number[]} */
export function number(value) {
  return value < 64 ? [value] : [(value & 127) | 128, ...number(value >>> 7)];
}

/** @param {Bytes[]} parts */
export function join(parts) {
  const joined = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    joined.set(part, offset);
    offset += part.length;
  }
  return joined;
}

/** @param {Bytes} bytes */
export const sized = (bytes) => join([number(bytes.length), bytes]);

/** @param {Bytes[]} items */
export const list = (items) => join([number(items.length), ...items]);

/** @param {Uint8Array} module */
export const readModule = (module) => new Reader(module.subarray(HEADER.length)).sections();

/** @param {Section[]} sections */
export const writeModule = (sections) =>
  join([HEADER, ...sections.flatMap(({ id, bytes }) => [[id], number(bytes.length), bytes])]);

/** @param {Section[]} sections @param {number} id */
export const open = (sections, id) =>
  new Reader(sections.find((section) => section.id === id)?.bytes ?? new Uint8Array());

/** @param {Section[]} sections */
export const bodies = (sections) => open(sections, ID.code).list((reader) => reader.sized());

/** @param {Section[]} sections @param {Record<number, Uint8Array>} contents By id. @returns {Section[]} */
export const replace = (sections, contents) =>
  sections.map(({ id, bytes }) => ({ id, bytes: contents[id] ?? bytes }));
