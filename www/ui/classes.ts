/** `classes("line", { lit: true, changed: false })` is "line lit". */
export function classes(always: string, optional: Record<string, unknown>): string {
  return [always, ...Object.keys(optional).filter((name) => optional[name])].join(" ");
}
