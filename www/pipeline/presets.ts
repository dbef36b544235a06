import type { PassSpec, Target } from "../worker/types";

export interface Preset {
  title: string;
  detail: string;
  passes: PassSpec[];
}

const named = (names: string): PassSpec[] => names.split(/\s+/).map((name) => ({ name }));

/** The passes of TVM's `GetPassPrefix` that are on at `opt_level=3`, then fusion. */
const O3: PassSpec[] = [
  ...named(`RemoveUnusedFunctions ToBasicBlockNormalForm qnn.CanonicalizeOps SimplifyInference
    EliminateCommonSubexpr`),
  ...named("FoldConstant FoldScaleAxis SimplifyExpr CanonicalizeCast CanonicalizeOps FlattenAtrousConv"),
  ...named("FoldConstant FuseOps"),
];

export function presets(targets: Target[]): Preset[] {
  return [
    {
      title: "Fake-quant to integer",
      detail: "Turn dequantize, float, quantize into qnn operators",
      passes: named("FoldConstant FakeQuantizationToInteger"),
    },
    {
      title: "Post-training quantization",
      detail: "relay.quantize, one stage at a time",
      passes: named(
        "QuantizePrerequisites QuantizePartition QuantizeAnnotate QuantizeCalibrate QuantizeRealize FoldConstant",
      ),
    },
    ...targets.map(({ name, title, passes }) => ({ title: `Offload to ${name}`, detail: title, passes })),
    { title: "TVM's -O3", detail: "What relay.build does before it needs a target", passes: O3 },
    { title: "No passes", detail: "Empty the list", passes: [] },
  ];
}
