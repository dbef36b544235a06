const PATHS = {
  alert: "M8 2 14.5 13.5h-13zM8 6.5v3M8 11.5v.01",
  check: "m3 8.5 3.2 3.2L13 4.5",
  chevron: "m4.5 6.5 3.5 3.5 3.5-3.5",
  close: "m4 4 8 8M12 4l-8 8",
  down: "M8 3v10M4 9l4 4 4-4",
  download: "M8 2v8M4.5 7 8 10.5 11.5 7M3 13.5h10",
  enlarge: "M9.5 2.5h4v4M13.5 2.5 9 7M6.5 13.5h-4v-4M2.5 13.5 7 9",
  shrink: "M13 7H9V3M9 7l4.5-4.5M3 9h4v4M7 9l-4.5 4.5",
  external: "M9.5 2.5h4v4M13.5 2.5 8 8M11.5 9.5v4h-9v-9h4",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  folder: "M2 3.5h4l1.5 2H14v7.5H2z",
  link: "m6.5 9.5 3-3M7 4.5l1-1a3.2 3.2 0 0 1 4.5 4.5l-1 1M9 11.5l-1 1A3.2 3.2 0 0 1 3.5 8l1-1",
  minus: "M3.5 8h9",
  more: "M3.2 8h.3M7.85 8h.3M12.5 8h.3",
  play: "M4.5 3v10l8-5z",
  plus: "M8 3.5v9M3.5 8h9",
  theme: "M13.5 9.5A5.8 5.8 0 1 1 6.5 2.5a5 5 0 0 0 7 7z",
  redo: "m10 3 3.5 3.5L10 10M13.5 6.5H6a3.25 3.25 0 0 0 0 6.5h1.5",
  undo: "M6 3 2.5 6.5 6 10M2.5 6.5H10a3.25 3.25 0 0 1 0 6.5H8.5",
  up: "M8 13V3M4 7l4-4 4 4",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

interface ButtonProps {
  icon: IconName;
  label: string;
  disabled?: boolean;
  onClick(event: MouseEvent): void;
}

export function IconButton({ icon, label, ...rest }: ButtonProps) {
  return (
    <button type="button" class="quiet square" aria-label={label} title={label} {...rest}>
      <Icon name={icon} />
    </button>
  );
}

/** The second click of a double click would land on the row that took this one's place, so it does nothing. */
export function RemoveButton({
  label,
  role,
  onClick,
}: {
  label: string;
  role?: "menuitem";
  onClick(): void;
}) {
  function remove(event: MouseEvent) {
    event.stopPropagation();
    if (event.detail <= 1) onClick();
  }
  return (
    <button type="button" class="quiet square" role={role} aria-label={label} title={label} onClick={remove}>
      <Icon name="close" />
    </button>
  );
}
