//! The keys of TVM's `qconfig`, and which stage reads each.

use super::simulated::Kind;
use crate::diagnostic::{Result, ensure};
use crate::passes::OptionKind::{Bool, Choice, Float, Int, Ints, Strs};
use crate::passes::{OptionDef, OptionKind, Settings};
use crate::tensor::DType;

const INTEGER_DTYPE: OptionKind = Choice(&["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32"]);

const NBIT_INPUT: OptionDef =
    OptionDef::new("nbit_input", Int, "8", "Bits of a layer's input, with the sign.");
const NBIT_WEIGHT: OptionDef = OptionDef::new("nbit_weight", Int, "8", "Bits of a weight, with the sign.");
const NBIT_ACTIVATION: OptionDef =
    OptionDef::new("nbit_activation", Int, "32", "Bits of a layer's accumulated result, with the sign.");
const DTYPE_INPUT: OptionDef =
    OptionDef::new("dtype_input", INTEGER_DTYPE, "\"int8\"", "Holds a layer's input.");
const DTYPE_WEIGHT: OptionDef = OptionDef::new("dtype_weight", INTEGER_DTYPE, "\"int8\"", "Holds a weight.");
const DTYPE_ACTIVATION: OptionDef =
    OptionDef::new("dtype_activation", INTEGER_DTYPE, "\"int32\"", "Holds a layer's accumulated result.");
const CALIBRATE_MODE: OptionDef = OptionDef::new(
    "calibrate_mode",
    Choice(&["global_scale", "percentile", "kl_divergence"]),
    "\"global_scale\"",
    "How the range of each value is chosen. The last two run the program on its inputs.",
);
const GLOBAL_SCALE: OptionDef =
    OptionDef::new("global_scale", Float, "8.0", "The greatest magnitude that any value is assumed to have.");
const WEIGHT_SCALE: OptionDef = OptionDef::new(
    "weight_scale",
    Choice(&["power2", "max"]),
    "\"power2\"",
    "A weight's range: its greatest magnitude, or the next power of two, which lets shifts do the rescaling.",
);
const SKIP_DENSE_LAYER: OptionDef =
    OptionDef::new("skip_dense_layer", Bool, "True", "Leave `nn.dense` in float.");
const SKIP_CONV_LAYERS: OptionDef = OptionDef::new(
    "skip_conv_layers",
    Ints,
    "[0]",
    "The calls of `nn.conv2d` to leave in float, counted from 0.",
)
.none_means("[]");
const DO_SIMULATION: OptionDef =
    OptionDef::new("do_simulation", Bool, "False", "Keep the float simulation of the rounding.");
const ROUND_FOR_SHIFT: OptionDef =
    OptionDef::new("round_for_shift", Bool, "True", "Add a half before a right shift, so that it rounds.");
const DEBUG_ENABLED_OPS: OptionDef =
    OptionDef::new("debug_enabled_ops", Strs, "None", "Quantize only these operators.");
const ROUNDING: OptionDef = OptionDef::new(
    "rounding",
    Choice(&["UPWARD", "TONEAREST"]),
    "\"UPWARD\"",
    "Where a fixed-point multiplication sends a tie: up, or away from zero.",
);
const CALIBRATE_CHUNK_BY: OptionDef = OptionDef::new(
    "calibrate_chunk_by",
    Int,
    "-1",
    "TVM's bound on memory. It has no effect: each value is measured as it is computed.",
);
const PARTITION_CONVERSIONS: OptionDef = OptionDef::new(
    "partition_conversions",
    Choice(&["disabled", "enabled", "fully_integral"]),
    "\"disabled\"",
    "Move the conversions from and to float into functions of their own; the last also demands an all-integer core.",
);
const OPT_LEVEL: OptionDef = OptionDef::new(
    "opt_level",
    Int,
    "2",
    "TVM's `PassContext` level. Below 3 it skips FoldScaleAxis and CanonicalizeOps.",
);
const JOIN_CONSTANT_MULTIPLY: OptionDef = OptionDef::new(
    "join_constant_multiply",
    Bool,
    "False",
    "Not in TVM: keep a multiplication by a constant in the region of the convolution before it, also where an earlier partition has split them.",
);
const WIDE_CONCATENATE: OptionDef = OptionDef::new(
    "wide_concatenate",
    Bool,
    "False",
    "Not in TVM: concatenate in `dtype_activation` at the finest scale of the operands, where they do not overflow.",
);
const KEEP_FLOAT_WEIGHTS: OptionDef = OptionDef::new(
    "keep_float_weights",
    Bool,
    "False",
    "Leave out the closing FoldConstant, which gives exactly TVM's `realize()`.",
);

pub const QUANTIZE: &[OptionDef] = &[
    NBIT_INPUT,
    NBIT_WEIGHT,
    NBIT_ACTIVATION,
    DTYPE_INPUT,
    DTYPE_WEIGHT,
    DTYPE_ACTIVATION,
    CALIBRATE_MODE,
    GLOBAL_SCALE,
    WEIGHT_SCALE,
    SKIP_DENSE_LAYER,
    SKIP_CONV_LAYERS,
    DO_SIMULATION,
    ROUND_FOR_SHIFT,
    DEBUG_ENABLED_OPS,
    ROUNDING,
    CALIBRATE_CHUNK_BY,
    PARTITION_CONVERSIONS,
    OPT_LEVEL,
    JOIN_CONSTANT_MULTIPLY,
    WIDE_CONCATENATE,
];
pub const PREREQUISITES: &[OptionDef] = &[OPT_LEVEL];
pub const PARTITION: &[OptionDef] = &[JOIN_CONSTANT_MULTIPLY, DTYPE_INPUT];
pub const ANNOTATE: &[OptionDef] = &[SKIP_CONV_LAYERS, SKIP_DENSE_LAYER, DEBUG_ENABLED_OPS];
pub const CALIBRATE: &[OptionDef] = &[
    CALIBRATE_MODE,
    GLOBAL_SCALE,
    WEIGHT_SCALE,
    NBIT_INPUT,
    NBIT_WEIGHT,
    NBIT_ACTIVATION,
    CALIBRATE_CHUNK_BY,
];
pub const REALIZE: &[OptionDef] = &[
    DTYPE_INPUT,
    DTYPE_WEIGHT,
    DTYPE_ACTIVATION,
    ROUND_FOR_SHIFT,
    ROUNDING,
    GLOBAL_SCALE,
    NBIT_ACTIVATION,
    DO_SIMULATION,
    PARTITION_CONVERSIONS,
    WIDE_CONCATENATE,
    KEEP_FLOAT_WEIGHTS,
];

pub fn dtype(settings: &Settings, kind: Kind) -> Result<DType> {
    DType::parse(settings.str(&format!("dtype_{}", kind.name())))
}

pub fn bits(settings: &Settings, kind: Kind) -> Result<i32> {
    let name = format!("nbit_{}", kind.name());
    let bits = settings.int(&name);
    ensure!((2..=64).contains(&bits), "`{name}` must be from 2 to 64, not {bits}");
    Ok(bits as i32)
}

pub fn global_scale(settings: &Settings) -> Result<f64> {
    let scale = settings.float("global_scale");
    ensure!(
        scale > 0.0 && (scale as f32).is_normal(),
        "`global_scale` must be a positive float32, not {scale}"
    );
    Ok(scale)
}
