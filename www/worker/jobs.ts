/** The handlers that take long, and so work in slices. */
import { isRelayError, type Wasm } from "../../pkg/bindings.js";
import { type Summary, summarize } from "../tensors/summary";
import { plural } from "../ui/format";
import { type Progress, refusal, type Sliced } from "./protocol";
import type {
  Comparison,
  JobProgress,
  Project,
  Repro,
  RunResult,
  Session,
  Tensor,
  Verification,
} from "./types";

const SLICE_MS = 50;

export interface ShownTensor {
  tensor: Tensor;
  summary: Summary;
}

export interface Outcome extends Omit<RunResult, "outputs" | "watched"> {
  outputs: ShownTensor[];
  watched: ShownTensor[];
}

export interface Reduction {
  repro: Repro;
  calls: number;
  tried: number;
}

interface Slices<State, Result> {
  advance(): State;
  describe(state: State): Progress;
  /** Also called when the job is cancelled. */
  finish(state: State): Result;
  /** Freed however the job ends. */
  owned: { free(): void }[];
}

function* inSlices<State extends { done: boolean }, Result>(job: Slices<State, Result>): Sliced<Result> {
  let isTrapped = false;
  try {
    let state = job.advance();
    while (!state.done && !(yield job.describe(state))) state = job.advance();
    return job.finish(state);
  } catch (error) {
    // Freeing after a trap would fail too, and hide the trap's message.
    isTrapped = !isRelayError(error);
    throw error;
  } finally {
    if (!isTrapped) for (const object of job.owned) object.free();
  }
}

const show = (tensor: Tensor): ShownTensor => ({ tensor, summary: summarize(tensor) });
const fractionOnly = ({ fraction }: JobProgress): Progress => ({ fraction, detail: "" });

export function jobHandlers(wasm: Wasm, session: () => Session) {
  function compile({ source, setup, passes }: Omit<Project, "backend">): Session {
    const other = new wasm.Session(source, setup);
    const diagnostics = [
      ...other.summary().diagnostics,
      ...(other.setPasses(passes).failure?.diagnostics ?? []),
    ];
    const error = diagnostics.find(({ severity }) => severity === "error");
    if (!error) return other;
    other.free();
    throw refusal(`The second program${error.place ? `, line ${error.place.line}` : ""}: ${error.message}`);
  }

  return {
    run(stage: number, backend: Project["backend"], watch: number[]): Sliced<Outcome> {
      const run = session().startRun(stage, backend, Uint32Array.from(watch));
      return inSlices({
        advance: () => run.advance(SLICE_MS),
        describe: ({ fraction, steps }) => ({ fraction, detail: plural(steps, "kernel") }),
        finish() {
          const result = run.result(session());
          const watched = result.watched.flatMap(({ tensors }) => tensors.map(show));
          return { ...result, outputs: result.outputs.map(show), watched };
        },
        owned: [run],
      });
    },

    verify(): Sliced<Verification> {
      const job = session().startVerify();
      const advance = () => job.advance(session(), SLICE_MS);
      return inSlices({ advance, describe: fractionOnly, finish: () => job.result(session()), owned: [job] });
    },

    compare(second: Omit<Project, "backend">): Sliced<{ comparison: Comparison; usesStandIns: boolean }> {
      const other = compile(second);
      const job = session().startCompare(other);
      const usesStandIns = [session(), other].some((side) =>
        side.summary().standIns.some(({ sample }) => sample),
      );
      return inSlices({
        advance: () => job.advance(session(), other, SLICE_MS),
        describe: fractionOnly,
        finish: () => ({ comparison: job.result(session(), other), usesStandIns }),
        owned: [job, other],
      });
    },

    reduce(repro: Repro, symptom: string): Sliced<Reduction> {
      const job = new wasm.Reduce(repro, symptom);
      return inSlices({
        advance: () => job.advance(SLICE_MS),
        describe: ({ calls, tried }) => ({
          fraction: null,
          detail: `${plural(calls, "call")} left after ${plural(tried, "try", "tries")}`,
        }),
        finish: ({ calls, tried }) => ({ repro: job.best(), calls, tried }),
        owned: [job],
      });
    },
  };
}
