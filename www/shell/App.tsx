import { signal } from "@preact/signals";
import { PipelinePane } from "../pipeline/PipelinePane";
import { ResultsPane } from "../results/ResultsPane";
import { StagePane } from "../stages/StagePane";
import { Splitter } from "../ui/Splitter";
import { Header } from "./Header";
import { Notices } from "./Notices";
import { SourcePane } from "./SourcePane";

const splits = { columns: signal(48), left: signal(54), right: signal(54) };

export function App() {
  const style = Object.fromEntries(
    Object.entries(splits).map(([name, split]) => [`--${name}`, `${split.value}%`]),
  );
  return (
    <>
      <Header />
      <main style={style}>
        <div class="column left">
          <SourcePane />
          <Splitter label="Height of the editor" orientation="horizontal" position={splits.left} />
          <PipelinePane />
        </div>
        <Splitter label="Width of the editor" orientation="vertical" position={splits.columns} />
        <div class="column right">
          <StagePane />
          <Splitter label="Height of the stage" orientation="horizontal" position={splits.right} />
          <ResultsPane />
        </div>
        <Notices />
      </main>
    </>
  );
}
