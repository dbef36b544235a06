/** Numbers, sizes and times as the page writes them. */

export function formatNumber(value: number | bigint, digits = 5): string {
  if (typeof value === "bigint" || Number.isSafeInteger(value) || !Number.isFinite(value))
    return String(value);
  const magnitude = Math.abs(value);
  if (magnitude < 1e-4 || magnitude >= 1e9) return value.toExponential(Math.min(digits, 4) - 1);
  return String(Number(value.toPrecision(digits)));
}

export function formatMs(ms: number): string {
  if (ms >= 1000) return `${(ms / 1000).toFixed(2)} s`;
  return ms < 0.1 ? "< 0.1 ms" : `${ms.toFixed(ms < 100 ? 1 : 0)} ms`;
}

export function formatSize(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${Math.round(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

export function formatShare(share: number): string {
  return share > 0 && share < 0.001 ? "< 0.1%" : `${Number((share * 100).toFixed(1))}%`;
}

export function formatType({
  dtype,
  shape,
}: {
  dtype: string;
  shape: (number | null | undefined)[];
}): string {
  return shape.length === 0 ? dtype : `Tensor[(${shape.map((size) => size ?? "?").join(", ")}), ${dtype}]`;
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${count.toLocaleString("en")} ${count === 1 ? noun : nouns}`;
}

const MOST_LISTED = 8;

export function formatList(names: string[]): string {
  const more = names.length > MOST_LISTED ? ` and ${names.length - MOST_LISTED} more` : "";
  return names.slice(0, MOST_LISTED).join(", ") + more;
}

export function truncate(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1)}…`;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function formatDecibels(sqnr: number): string {
  return Number.isFinite(sqnr) ? `${sqnr.toFixed(1)} dB` : `${sqnr < 0 ? "−" : ""}∞ dB`;
}
