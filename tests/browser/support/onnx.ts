/** A small ONNX model, written field by field. The numbers are those of onnx.proto. */

type Field = [number: number, value: number | string | Buffer];

function varint(value: number): number[] {
  return value < 128 ? [value] : [(value & 127) | 128, ...varint(value >>> 7)];
}

function message(...fields: Field[]): Buffer {
  return Buffer.concat(
    fields.flatMap(([number, value]) => {
      if (typeof value === "number") return Buffer.from([...varint(number << 3), ...varint(value)]);
      const bytes = Buffer.from(value);
      return [Buffer.from([...varint((number << 3) | 2), ...varint(bytes.length)]), bytes];
    }),
  );
}

const FLOAT = 1;
const EXTERNAL = 1;

/** A string is an open size. */
function floatValue(name: string, shape: (number | string)[]) {
  const dims = shape.map((size): Field => [1, message([typeof size === "number" ? 1 : 2, size])]);
  return message([1, name], [2, message([1, message([1, FLOAT], [2, message(...dims)])])]);
}

export const GAIN = Buffer.from(Float32Array.of(2, -3).buffer);

/** `relu(x * [2, -3])`. With a `location`, the two numbers are in that file. */
export function gainModel(shape: (number | string)[], location?: string): Buffer {
  const data: Field[] = location
    ? [
        [13, message([1, "location"], [2, location])],
        [14, EXTERNAL],
      ]
    : [[9, GAIN]];
  const graph = message(
    [1, message([1, "x"], [1, "gain"], [2, "scaled"], [3, "apply_gain"], [4, "Mul"])],
    [1, message([1, "scaled"], [2, "y"], [3, "rectify"], [4, "Relu"])],
    [2, "gain"],
    [5, message([1, 2], [2, FLOAT], [8, "gain"], ...data)],
    [11, floatValue("x", shape)],
    [12, floatValue("y", shape)],
  );
  return message([1, 8], [2, "tests"], [7, graph], [8, message([2, 13])]);
}
