import { instance } from "@viz-js/viz";
import { messageOf } from "../ui/format";
import { type GraphvizJson, readLayout } from "./dot";

const graphviz = instance();

self.onmessage = async ({ data: dot }: MessageEvent<string>) => {
  try {
    const json: GraphvizJson = JSON.parse((await graphviz).renderString(dot, { format: "json0" }));
    self.postMessage({ layout: readLayout(json) });
  } catch (error) {
    self.postMessage({ error: messageOf(error) });
  }
};
