/** A picture as the input of a network. */
import { signal } from "@preact/signals";
import type { Slot, Tensor } from "../worker/types";
import { buildTensor } from "./build";
import { isFloat } from "./elements";

const IMAGENET = { mean: [0.485, 0.456, 0.406, 0], deviation: [0.229, 0.224, 0.225, 1] };

/** How a channel's 0 to 255 becomes a float. */
export const PIXEL_SCALES = {
  "0 to 1": (level: number) => level / 255,
  "-1 to 1": (level: number) => level / 127.5 - 1,
  "0 to 255": (level: number) => level,
  ImageNet: (level: number, channel: number) =>
    (level / 255 - (IMAGENET.mean[channel] ?? 0)) / (IMAGENET.deviation[channel] ?? 1),
};

export const pixelScale = signal<keyof typeof PIXEL_SCALES>("0 to 1");

const CHANNEL_COUNTS = [1, 3, 4];

/** Resizes to the slot's height and width. Channels may come first or last; every batch entry gets the picture. */
export async function imageTensor(file: File, { name, type, dtype, shape }: Slot): Promise<Tensor> {
  const [first = null, second = null, third = null] = shape.length === 2 ? [1, ...shape] : shape.slice(-3);
  const channelsFirst = CHANNEL_COUNTS.includes(first ?? 0);
  const [channels, knownHeight, knownWidth] = channelsFirst ? [first, second, third] : [third, first, second];
  if (shape.length < 2 || !channels || !CHANNEL_COUNTS.includes(channels)) {
    throw new Error(`${name} is ${type}, but an image needs a height, a width and 1, 3 or 4 channels`);
  }

  const bitmap = await createImageBitmap(file);
  const [height, width] = [knownHeight ?? bitmap.height, knownWidth ?? bitmap.width];
  const context = new OffscreenCanvas(width, height).getContext("2d");
  if (!context) throw new Error("the browser gave no canvas to draw it on");
  context.drawImage(bitmap, 0, 0, width, height);
  const pixels = context.getImageData(0, 0, width, height).data;
  const level = (pixel: number, channel: number) => pixels[4 * pixel + channel] ?? 0;
  const grey = (pixel: number) =>
    Math.round(0.299 * level(pixel, 0) + 0.587 * level(pixel, 1) + 0.114 * level(pixel, 2));

  const picture = channelsFirst ? [channels, height, width] : [height, width, channels];
  const sizes = [...shape.slice(0, -3).map((size) => size ?? 1), ...picture].slice(-shape.length);
  const area = height * width;
  const scale = PIXEL_SCALES[pixelScale.peek()];
  return buildTensor(dtype, sizes, (index) => {
    const pixel = (channelsFirst ? index : Math.floor(index / channels)) % area;
    const channel = (channelsFirst ? Math.floor(index / area) : index) % channels;
    const value = channels === 1 ? grey(pixel) : level(pixel, channel);
    if (isFloat(dtype)) return scale(value, channel);
    if (dtype === "bool") return Number(value >= 128);
    return dtype === "int8" ? value - 128 : value;
  });
}
