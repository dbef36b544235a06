/** A message as the page shows it, where backticks have become a font and the browser may have folded spaces. */
const asShown = (text: string) => text.replaceAll("`", "").replace(/\s+/g, " ").trim();

/** Text copied from the page may come with what stood around the message: its kind, its line, a button. */
export function messageIn(copied: string, messages: string[]): string {
  const text = asShown(copied);
  const whole = messages.map(asShown).filter((message) => text.includes(message));
  return whole.sort((a, b) => b.length - a.length)[0] ?? text;
}
