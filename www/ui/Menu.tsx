import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Icon, type IconName } from "./Icon";
import { placePopup } from "./popup";

interface Props {
  label: string;
  /** Shown instead of the label. */
  icon?: IconName;
  wide?: boolean;
  children: ComponentChildren;
}

const KEY_STEPS: Record<string, number> = { ArrowDown: 1, ArrowUp: -1 };

/** A button with a list of actions, which exist only while it is open. */
export function Menu({ label, icon, wide, children }: Props) {
  const button = useRef<HTMLButtonElement>(null);
  const popup = useRef<HTMLDivElement>(null);
  const [open, setOpen] = useState(false);
  const items = () => [...(popup.current?.querySelectorAll<HTMLElement>("[role=menuitem]") ?? [])];

  useLayoutEffect(() => {
    if (!button.current || !popup.current) return;
    button.current.popoverTargetElement = popup.current;
    if (!open) return;
    placePopup(popup.current, button.current);
    items()[0]?.focus();
  }, [open]);

  function onKeyDown(event: KeyboardEvent) {
    if (event.key === "Tab") popup.current?.hidePopover();
    const step = KEY_STEPS[event.key];
    if (!step) return;
    event.preventDefault();
    const all = items();
    all.at((all.indexOf(event.target as HTMLElement) + step) % all.length)?.focus();
  }

  return (
    <>
      <button
        ref={button}
        type="button"
        class={icon ? "quiet square" : "quiet"}
        aria-haspopup="menu"
        aria-expanded={open}
        aria-label={label}
        title={icon && label}
      >
        {!icon && label}
        <Icon name={icon ?? "chevron"} />
      </button>
      <div
        ref={popup}
        popover="auto"
        role="menu"
        aria-label={label}
        class={wide ? "popup wide" : "popup"}
        hidden={!open}
        onToggle={(event) => setOpen(event.newState === "open")}
        onClick={() => popup.current?.hidePopover()}
        onKeyDown={onKeyDown}
      >
        {open && children}
      </div>
    </>
  );
}

interface ItemProps {
  title: string;
  detail?: string;
  onClick(): void;
}

export function MenuItem({ title, detail, onClick }: ItemProps) {
  return (
    <button type="button" role="menuitem" class="choice" onClick={onClick}>
      <span class="choice-title">{title}</span>
      {detail && <span class="choice-detail">{detail}</span>}
    </button>
  );
}
