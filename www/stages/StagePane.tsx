import { useEffect, useState } from "preact/hooks";
import { opened } from "../state/document";
import { build, changeView, isReading, listing, project, stage, view, workspace } from "../state/page";
import { MODES } from "../state/view";
import { classes } from "../ui/classes";
import { Toggle } from "../ui/controls";
import { IconButton } from "../ui/Icon";
import { lazy } from "../ui/lazy";
import { WithCode } from "../ui/Messages";
import { Tabs } from "../ui/Tabs";
import { ExportMenu } from "./ExportMenu";
import { StageSelect } from "./StageSelect";
import { StageText } from "./StageText";
import { TraceStrip } from "./TraceStrip";
import { Warnings } from "./Warnings";

const DiffView = lazy(() => import("../diff/DiffView").then((module) => module.DiffView));
const GraphView = lazy(() => import("../graph/GraphView").then((module) => module.GraphView));

export function StagePane() {
  const { mode, types, remarks, wrap } = view.value;
  const [isEnlarged, setEnlarged] = useState(false);
  return (
    <div class={classes("pane stage", { enlarged: isEnlarged })}>
      <header class="bar">
        <Tabs
          label="View of the stage"
          tabs={MODES}
          selected={mode}
          onSelect={(mode) => changeView({ mode })}
        />
        <StageSelect
          label="Stage"
          stage={stage.value}
          onChange={(position) => changeView({ stage: position })}
        />
        <span class="spacer" />
        {mode !== "graph" && (
          <span class="toggles display">
            <Toggle
              label="Types"
              title="Show type comments"
              on={types}
              onChange={(types) => changeView({ types })}
            />
            {mode === "ir" && (
              <Toggle
                label="Remarks"
                title="Show remarks beside their lines"
                on={remarks}
                onChange={(remarks) => changeView({ remarks })}
              />
            )}
            <Toggle
              label="Wrap"
              title="Wrap long lines"
              on={wrap}
              onChange={(wrap) => changeView({ wrap })}
            />
          </span>
        )}
        <span class="toggles">
          <ExportMenu />
          <IconButton
            icon={isEnlarged ? "shrink" : "enlarge"}
            label={isEnlarged ? "Show the other panes" : "Enlarge this pane"}
            onClick={() => setEnlarged(!isEnlarged)}
          />
        </span>
      </header>
      <Banner />
      <Warnings />
      <section class="stage-body" aria-label="Rewritten IR" aria-busy={workspace.isCompiling.value}>
        <Body />
      </section>
      <TraceStrip />
    </div>
  );
}

function Body() {
  const { mode } = view.value;
  const halted = workspace.halted.value;
  if (halted) {
    return (
      <div class="empty stack" role="alert">
        <p>{halted}</p>
        <p>
          <button type="button" onClick={() => workspace.update({})}>
            Try again
          </button>
        </p>
      </div>
    );
  }
  if (!opened.value) return null;
  if (project.value.source.trim() === "") return <p class="empty">The IR appears here as you type.</p>;
  if (mode === "ir" && listing.value) return <StageText listing={listing.value} />;
  if (build.value?.loaded === false)
    return <p class="empty">There is no IR until the errors in the source are fixed.</p>;
  if (!build.value || mode === "ir") return null;
  return mode === "diff" ? <DiffView /> : <GraphView />;
}

/** Waits shorter than this go unmentioned. */
const NOTICEABLE_MS = 600;

function useIsSlow(isBusy: boolean) {
  const [isSlow, setSlow] = useState(false);
  useEffect(() => {
    setSlow(false);
    const timer = isBusy ? setTimeout(() => setSlow(true), NOTICEABLE_MS) : undefined;
    return () => clearTimeout(timer);
  }, [isBusy]);
  return isSlow && isBusy;
}

function Banner() {
  const compilesSlowly = useIsSlow(workspace.isCompiling.value);
  const readsSlowly = useIsSlow(isReading.value);
  const failure = build.value?.failure;
  const calibrating = workspace.calibrating.value;
  if (compilesSlowly) {
    return (
      <div class="callout note banner">
        <p>{calibrating ? `Calibrating: ${calibrating.detail}` : "Compiling…"}</p>
        {calibrating && <progress aria-label="Calibration" value={calibrating.fraction ?? 0} />}
        <button type="button" onClick={() => workspace.cancel()}>
          Cancel
        </button>
      </div>
    );
  }
  if (readsSlowly) {
    return (
      <div class="callout note banner">
        <p>Reading…</p>
      </div>
    );
  }
  if (failure) {
    return (
      <div class="callout error banner">
        <p>
          The pipeline stopped: <WithCode text={failure.diagnostics[0]?.message ?? ""} />
        </p>
        {build.value?.awaitsCalibration && (
          <button type="button" onClick={() => workspace.resume()}>
            Calibrate
          </button>
        )}
      </div>
    );
  }
  if (build.value?.loaded !== false || !listing.value || view.value.mode !== "ir") return null;
  return (
    <div class="callout warning banner">
      <p>The source has errors. This is the last IR that compiled.</p>
    </div>
  );
}
