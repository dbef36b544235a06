//! What TFLite's schema numbers: operators, tensor types, and the fields of operators' options.

use crate::tensor::DType::{self, *};
use Kind::*;

/// In the order of their codes.
pub const BUILTINS: &str = "
    ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE EMBEDDING_LOOKUP
    FLOOR FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D LOCAL_RESPONSE_NORMALIZATION
    LOGISTIC LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6 RESHAPE RESIZE_BILINEAR RNN
    SOFTMAX SPACE_TO_DEPTH SVDF TANH CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD
    UNIDIRECTIONAL_SEQUENCE_RNN GATHER BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE
    UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT LOG_SOFTMAX
    DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM ARG_MAX MINIMUM LESS NEG PADV2 GREATER
    GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE TILE EXPAND_DIMS EQUAL
    NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD REDUCE_MAX PACK LOGICAL_OR
    ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV REDUCE_ANY SQUARE ZEROS_LIKE FILL
    FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE
    CEIL REVERSE_V2 ADD_N GATHER_ND COS WHERE RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE
    MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND
    SELECT_V2 DENSIFY SEGMENT_SUM BATCH_MATMUL PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE
    BROADCAST_TO RFFT2D CONV_3D IMAG REAL COMPLEX_ABS HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT
    HASHTABLE_SIZE REDUCE_ALL CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS
    RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU DYNAMIC_UPDATE_SLICE RELU_0_TO_1
    UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2 UNSORTED_SEGMENT_MIN SIGN
    BITCAST BITWISE_XOR RIGHT_SHIFT STABLEHLO_LOGISTIC STABLEHLO_ADD STABLEHLO_DIVIDE STABLEHLO_MULTIPLY
    STABLEHLO_MAXIMUM STABLEHLO_RESHAPE STABLEHLO_CLAMP STABLEHLO_CONCATENATE STABLEHLO_BROADCAST_IN_DIM
    STABLEHLO_CONVOLUTION STABLEHLO_SLICE STABLEHLO_CUSTOM_CALL STABLEHLO_REDUCE STABLEHLO_ABS
    STABLEHLO_AND STABLEHLO_COSINE STABLEHLO_EXPONENTIAL STABLEHLO_FLOOR STABLEHLO_LOG STABLEHLO_MINIMUM
    STABLEHLO_NEGATE STABLEHLO_OR STABLEHLO_POWER STABLEHLO_REMAINDER STABLEHLO_RSQRT STABLEHLO_SELECT
    STABLEHLO_SUBTRACT STABLEHLO_TANH STABLEHLO_SCATTER STABLEHLO_COMPARE STABLEHLO_CONVERT
    STABLEHLO_DYNAMIC_SLICE STABLEHLO_DYNAMIC_UPDATE_SLICE STABLEHLO_PAD STABLEHLO_IOTA
    STABLEHLO_DOT_GENERAL STABLEHLO_REDUCE_WINDOW STABLEHLO_SORT STABLEHLO_WHILE STABLEHLO_GATHER
    STABLEHLO_TRANSPOSE DILATE STABLEHLO_RNG_BIT_GENERATOR REDUCE_WINDOW STABLEHLO_COMPOSITE
    STABLEHLO_SHIFT_LEFT STABLEHLO_CBRT STABLEHLO_CASE";

pub const CUSTOM: usize = 32;

/// In the order of their codes, each with the dtype that holds it.
pub const TYPES: &[(&str, Option<DType>)] = &[
    ("float32", Some(Float32)),
    ("float16", Some(Float16)),
    ("int32", Some(Int32)),
    ("uint8", Some(UInt8)),
    ("int64", Some(Int64)),
    ("string", None),
    ("bool", Some(Bool)),
    ("int16", Some(Int16)),
    ("complex64", None),
    ("int8", Some(Int8)),
    ("float64", Some(Float64)),
    ("complex128", None),
    ("uint64", Some(UInt64)),
    ("resource", None),
    ("variant", None),
    ("uint32", Some(UInt32)),
    ("uint16", Some(UInt16)),
    ("int4", Some(Int8)),
    ("bfloat16", None),
];

#[derive(Clone, Copy)]
pub enum Kind {
    Flag,
    /// With its default.
    Int(i32),
    Float,
    Ints,
    /// The first choice is the default.
    Choice(&'static [&'static str]),
    /// Deprecated, or of no consequence here.
    Unread,
}

pub type Field = (&'static str, Kind);

const PADDING: Field = ("padding", Choice(&["SAME", "VALID"]));
const ACTIVATION: Field =
    ("activation", Choice(&["NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT"]));
const STRIDE_W: Field = int("stride_w");
const STRIDE_H: Field = int("stride_h");
const DILATION_W: Field = ("dilation_w", Int(1));
const DILATION_H: Field = ("dilation_h", Int(1));
const ALIGN_CORNERS: Field = ("align_corners", Flag);
const HALF_PIXEL: Field = ("half_pixel_centers", Flag);
const AXIS: Field = int("axis");
const UNREAD: Field = ("", Unread);

const fn int(name: &'static str) -> Field {
    (name, Int(0))
}

/// Members of the union `BuiltinOptions` by their tags, with their fields in order.
pub const OPTIONS: &[(&[u8], &[Field])] = &[
    // Conv2D, DepthwiseConv2D, TransposeConv, Pool2D
    (&[1], &[PADDING, STRIDE_W, STRIDE_H, ACTIVATION, DILATION_W, DILATION_H]),
    (&[2], &[PADDING, STRIDE_W, STRIDE_H, UNREAD, ACTIVATION, DILATION_W, DILATION_H]),
    (&[49], &[PADDING, STRIDE_W, STRIDE_H, ACTIVATION]),
    (&[5], &[PADDING, STRIDE_W, STRIDE_H, int("filter_w"), int("filter_h"), ACTIVATION]),
    // FullyConnected, BatchMatMul, UnidirectionalSequenceLSTM
    (&[8], &[ACTIVATION, ("weights_format", Choice(&["DEFAULT", "SHUFFLED"])), ("keep_num_dims", Flag)]),
    (&[101], &[("adj_x", Flag), ("adj_y", Flag)]),
    (&[71], &[ACTIVATION, ("cell_clip", Float), ("proj_clip", Float), ("time_major", Flag)]),
    // Add, L2Norm, Mul, Sub and Div
    (&[11, 12, 21, 28, 29], &[ACTIVATION]),
    // Softmax, LeakyRelu, Gelu, LocalResponseNormalization, FakeQuant
    (&[9], &[("beta", Float)]),
    (&[75], &[("alpha", Float)]),
    (&[116], &[("approximate", Flag)]),
    (&[13], &[int("radius"), ("bias", Float), ("alpha", Float), ("beta", Float)]),
    (&[58], &[("min", Float), ("max", Float), int("num_bits"), ("narrow_range", Flag)]),
    // ResizeBilinear, ResizeNearestNeighbor, SpaceToDepth and DepthToSpace, MirrorPad
    (&[15], &[UNREAD, UNREAD, ALIGN_CORNERS, HALF_PIXEL]),
    (&[74], &[ALIGN_CORNERS, HALF_PIXEL]),
    (&[19, 94], &[int("block_size")]),
    (&[77], &[("mode", Choice(&["REFLECT", "SYMMETRIC"]))]),
    // Reshape, Squeeze, Concatenation, Pack and Unpack
    (&[17], &[("new_shape", Ints)]),
    (&[30], &[("squeeze_dims", Ints)]),
    (&[10], &[AXIS, ACTIVATION]),
    (&[59, 64], &[UNREAD, AXIS]),
    // Gather, OneHot, ReverseSequence, StridedSlice
    (&[23], &[AXIS, int("batch_dims")]),
    (&[61], &[AXIS]),
    (&[87], &[int("seq_dim"), int("batch_dim")]),
    (
        &[32],
        &[
            int("begin_mask"),
            int("end_mask"),
            int("ellipsis_mask"),
            int("new_axis_mask"),
            int("shrink_axis_mask"),
            ("offset", Flag),
        ],
    ),
    // Reducer, Cumsum
    (&[27], &[("keep_dims", Flag)]),
    (&[102], &[("exclusive", Flag), ("reverse", Flag)]),
];
