interface Props<T extends string> {
  label: string;
  tabs: Record<T, string>;
  selected: T;
  onSelect(tab: T): void;
}

const KEY_STEPS: Record<string, number> = { ArrowRight: 1, ArrowLeft: -1 };

export function Tabs<T extends string>({ label, tabs, selected, onSelect }: Props<T>) {
  const names = Object.keys(tabs) as T[];
  function onKeyDown(event: KeyboardEvent) {
    const step = KEY_STEPS[event.key];
    if (!step) return;
    const index = (names.indexOf(selected) + step + names.length) % names.length;
    const tab = (event.currentTarget as HTMLElement).children[index] as HTMLElement;
    tab.focus();
    tab.click();
  }
  return (
    <div class="tabs" role="tablist" aria-label={label} onKeyDown={onKeyDown}>
      {names.map((name) => (
        <button
          key={name}
          type="button"
          role="tab"
          aria-selected={name === selected}
          tabIndex={name === selected ? 0 : -1}
          onClick={() => onSelect(name)}
        >
          {tabs[name]}
        </button>
      ))}
    </div>
  );
}
