/** Light or dark. The system decides until the user does. */

const KEY = "relay-playground:theme";

export function restoreTheme() {
  try {
    document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? "";
  } catch {
    // Storage is blocked, so the system's theme stays.
  }
}

export function toggleTheme() {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = (dataset.theme || system) === "dark" ? "light" : "dark";
  if (dataset.theme === system) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, dataset.theme);
}
