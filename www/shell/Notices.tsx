import { useEffect } from "preact/hooks";
import { attempt, notice, workspace } from "../state/page";
import { copy } from "../state/share";
import { IconButton } from "../ui/Icon";
import { WithCode } from "../ui/Messages";

/** Warnings and errors stay until they are dismissed. */
const NOTE_MS = 7000;
const OFFER_MS = 15_000;

export const copyBugReport = () =>
  attempt("Could not write the report", () => {
    const report = import("../report/collect").then(({ collectReport }) => collectReport());
    return copy(report, "The bug report");
  });

export function Notices() {
  const shown = notice.value;
  const { crash } = workspace.engine;
  const dismiss = () => (notice.value = undefined);
  useEffect(() => {
    const timer = shown?.tone === "note" ? setTimeout(dismiss, shown.action ? OFFER_MS : NOTE_MS) : undefined;
    return () => clearTimeout(timer);
  }, [shown]);

  return (
    <div class="notices" aria-live="polite">
      {crash.value && (
        <div class="callout error" role="alert">
          <p>
            Relay Playground crashed and has restarted. Your text is kept. This is a bug of ours:{" "}
            <code>{crash.value}</code>
          </p>
          <button type="button" onClick={copyBugReport}>
            Copy a bug report
          </button>
          <IconButton icon="close" label="Dismiss the crash" onClick={() => (crash.value = undefined)} />
        </div>
      )}
      {shown && (
        <div class={`callout ${shown.tone}`} role={shown.tone === "error" ? "alert" : "status"}>
          <p>
            <WithCode text={shown.message} />
          </p>
          {shown.action && (
            <button
              type="button"
              onClick={() => {
                dismiss();
                shown.action?.perform();
              }}
            >
              {shown.action.label}
            </button>
          )}
          <IconButton icon="close" label="Dismiss" onClick={dismiss} />
          {shown.details && (
            <ul>
              {shown.details.map((detail, index) => (
                <li key={index}>
                  <WithCode text={detail} />
                </li>
              ))}
            </ul>
          )}
          {shown.text && (
            <textarea
              readOnly
              aria-label="Text to copy"
              value={shown.text}
              onFocus={(event) => event.currentTarget.select()}
            />
          )}
        </div>
      )}
    </div>
  );
}
