/** The worker: all wasm runs here, so the page never freezes. */
import { isRelayError } from "../../pkg/bindings.js";
import { messageOf } from "../ui/format";
import { createHandlers } from "./handlers";
import { DownloadError, instantiate } from "./instance";
import type { Failure, Reply, Request, Sliced } from "./protocol";

type Handlers = Record<string, (...args: unknown[]) => unknown>;

/** The instance, or the reason why there is none. */
const starting = instantiate().catch(messageOf);
let turn: Promise<unknown> = starting;
const handlersByOwner = new Map<number, Handlers>();
const cancelled = new Set<number>();

const reply = (message: Reply) => self.postMessage(message);
const isSliced = (value: unknown): value is Sliced<unknown> => typeof value === "function";

function failureOf(error: unknown): Failure {
  if (isRelayError(error)) return "refused";
  return error instanceof DownloadError ? "incomplete" : "crashed";
}

const watch = (id: number, job: Sliced<unknown>) =>
  job((progress) => {
    reply({ id, kind: "progress", value: progress });
    return !cancelled.delete(id);
  });

/** Calls that waited for the wasm would start all at once, and the page would blame the wrong one for a stall. */
function takeTurn() {
  const mine = turn;
  turn = mine.then(() => new Promise((next) => setTimeout(next)));
  return mine;
}

self.onmessage = async ({ data: request }: MessageEvent<Request>) => {
  const { id } = request;
  if ("cancel" in request) return cancelled.add(id);
  await takeTurn();
  const wasm = await starting;
  if (typeof wasm === "string") return reply({ id, kind: "unavailable", message: wasm });
  const handlers = handlersByOwner.get(request.owner) ?? (createHandlers(wasm) as unknown as Handlers);
  handlersByOwner.set(request.owner, handlers);
  try {
    const value = handlers[request.method]?.(...request.args);
    reply({ id, kind: "done", value: isSliced(value) ? await watch(id, value) : value });
  } catch (error) {
    reply({ id, kind: failureOf(error), message: messageOf(error) });
  }
};
