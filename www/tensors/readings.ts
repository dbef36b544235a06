/** The ways in which a shape can hold a picture. A shape does not always tell, so the user may choose. */

export interface Reading {
  name: string;
  channels: number;
  channelsFirst: boolean;
  /** `null` takes the picture's own. */
  height: number | null;
  width: number | null;
  /** Where they stand among the last axes; a flat picture has no such axes. */
  axes?: { height: number; width: number };
}

/** The likeliest first: where both ends could be channels, as in (4, 6, 3), colour is likelier than alpha. */
const CHANNEL_COUNTS = [3, 1, 4];
/** (8, 784) is eight flat pictures, and (28, 36) is one. */
const FLAT_RATIO = 4;

function flatReadings(length: number): Reading[] {
  const flat = (name: string, channels: number, channelsFirst: boolean) => {
    const side = Math.sqrt(length / channels);
    return Number.isInteger(side) && side > 1
      ? [{ name, channels, channelsFirst, height: side, width: side }]
      : [];
  };
  return [
    ...flat("flat grey", 1, true),
    ...flat("flat, channels first", 3, true),
    ...flat("flat, channels last", 3, false),
  ];
}

/** The likeliest first. Any axes before the picture's are a batch. */
export function readingsOf(shape: (number | null)[]): Reading[] {
  const size = (axis: number) => shape.at(axis) ?? null;
  const plane = (name: string, channels: number, channelsFirst: boolean): Reading => {
    const axes = channelsFirst ? { height: -2, width: -1 } : { height: -3, width: -2 };
    return { name, channels, channelsFirst, height: size(axes.height), width: size(axes.width), axes };
  };
  const withChannels = CHANNEL_COUNTS.flatMap((count) => [
    ...(shape.length >= 3 && size(-3) === count ? [plane("channels first", count, true)] : []),
    ...(shape.length >= 3 && size(-1) === count ? [plane("channels last", count, false)] : []),
  ]);
  const isGrey = shape.length === 2 || (shape.length === 3 && size(-3) !== 1);
  const planes = [...withChannels, ...(isGrey ? [plane("grey", 1, true)] : [])];
  const isRows = size(-2) === null || (size(-1) ?? 0) >= FLAT_RATIO * (size(-2) ?? 1) || size(-2) === 1;
  const flat = isRows ? flatReadings(size(-1) ?? 0) : [];
  const isLine = ({ height, width }: Reading) => height === 1 || width === 1;
  const lines = shape.length >= 3 ? withChannels.filter(isLine) : [];
  const whole = planes.filter((reading) => !isLine(reading));
  return shape.length > 3 ? [...whole, ...flat, ...lines] : [...flat, ...whole, ...lines];
}
