import { build, changeView } from "../state/page";
import { stageName } from "../state/stages";
import { plural } from "../ui/format";
import { WithCode } from "../ui/Messages";

/** A line for each pass that warns, whichever stage and view are shown. */
export function Warnings() {
  const warners = (build.value?.stages ?? []).flatMap((stage) => {
    const [first, ...others] = stage.remarks.filter(({ kind }) => kind === "warning");
    return first ? [{ stage, message: first.message, more: others.length }] : [];
  });
  if (warners.length === 0) return null;
  return (
    <ul class="callout warning warnings" aria-label="Warnings" tabIndex={0}>
      {warners.map(({ stage, message, more }) => (
        <li key={stage.index}>
          <button
            type="button"
            class="link"
            onClick={() => changeView({ stage: stage.index, diffFrom: null })}
          >
            {stageName(stage)}
          </button>
          : <WithCode text={message} /> {more > 0 && <i>And {plural(more, "more warning")}.</i>}
        </li>
      ))}
    </ul>
  );
}
