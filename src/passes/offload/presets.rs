//! Ready-made targets. They are plain data in the form of the passes' options, so a user can edit a copy.

use crate::tensor::DType;

/// The one value that a pattern's `requires` can have.
pub const CHANNEL_BIAS: &str = "channel_bias";

pub struct Preset {
    pub name: &'static str,
    pub title: &'static str,
    /// Composite names and their patterns, in the order in which they are tried.
    pub patterns: &'static [(&'static str, &'static str)],
    /// The composites that require a `channel_bias`.
    pub with_channel_bias: &'static [&'static str],
    /// The operators that the target takes on their own.
    pub ops: &'static [&'static str],
    /// It refuses such a call if an argument has one of these dtypes, or one of these attributes is true.
    pub except_dtypes: &'static [DType],
    pub except_flags: &'static [&'static str],
}

pub static PRESETS: &[Preset] = &[
    Preset {
        name: "dnnl",
        title: "A float library in the manner of DNNL",
        patterns: &[
            (
                "dnnl.conv_bias_relu",
                r#"conv = is_op("nn.conv2d")(wildcard(), wildcard())
bias = (is_op("add") | is_op("nn.bias_add"))(conv, wildcard())
is_op("nn.relu")(bias)"#,
            ),
            (
                "dnnl.conv_relu",
                r#"conv = is_op("nn.conv2d")(wildcard(), wildcard())
is_op("nn.relu")(conv)"#,
            ),
            (
                "dnnl.conv_bias",
                r#"conv = is_op("nn.conv2d")(wildcard(), wildcard())
(is_op("add") | is_op("nn.bias_add"))(conv, wildcard())"#,
            ),
            (
                "dnnl.dense_bias",
                r#"dense = is_op("nn.dense")(wildcard(), wildcard())
bias = (is_op("add") | is_op("nn.bias_add"))(dense, wildcard())
bias.optional(is_op("nn.relu") | is_op("tanh") | is_op("sigmoid"))"#,
            ),
        ],
        with_channel_bias: &["dnnl.conv_bias_relu", "dnnl.conv_bias"],
        ops: &[
            "nn.conv1d",
            "nn.conv2d",
            "nn.conv3d",
            "nn.conv2d_transpose",
            "nn.conv3d_transpose",
            "nn.dense",
            "nn.batch_matmul",
            "nn.batch_norm",
            "nn.layer_norm",
            "nn.max_pool2d",
            "nn.avg_pool2d",
            "nn.global_avg_pool2d",
            "nn.max_pool3d",
            "nn.avg_pool3d",
            "nn.relu",
            "nn.leaky_relu",
            "nn.softmax",
            "abs",
            "add",
            "clip",
            "exp",
            "log",
            "multiply",
            "round",
            "sigmoid",
            "sqrt",
            "tanh",
        ],
        except_dtypes: &[DType::Int64],
        except_flags: &["ceil_mode"],
    },
    Preset {
        name: "npu",
        title: "An int8 NPU",
        patterns: &[
            (
                "npu.qnn_conv2d",
                r#"data = wildcard().has_dtype("int8") | wildcard().has_dtype("uint8")
conv = is_op("qnn.conv2d")(data, *[is_constant() for _ in range(5)])
bias = conv.optional(lambda x: (is_op("nn.bias_add") | is_op("add"))(x, is_constant()))
out = is_op("qnn.requantize")(bias, *[is_constant() for _ in range(4)])
out.optional(is_op("clip"))"#,
            ),
            (
                "npu.qnn_dense",
                r#"data = wildcard().has_dtype("int8") | wildcard().has_dtype("uint8")
dense = is_op("qnn.dense")(data, *[is_constant() for _ in range(5)])
bias = dense.optional(lambda x: (is_op("nn.bias_add") | is_op("add"))(x, is_constant()))
out = is_op("qnn.requantize")(bias, *[is_constant() for _ in range(4)])
out.optional(is_op("clip"))"#,
            ),
            (
                "npu.qnn_binary",
                r#"op = is_op("qnn.add") | is_op("qnn.subtract") | is_op("qnn.mul")
out = op(wildcard(), wildcard(), *[is_constant() for _ in range(6)])
out.optional(is_op("clip"))"#,
            ),
            (
                "npu.avg_pool2d",
                r#"data = wildcard().has_dtype("int8") | wildcard().has_dtype("uint8")
wide = is_op("cast")(data)
pool = (is_op("nn.avg_pool2d") | is_op("nn.global_avg_pool2d"))(wide)
is_op("cast")(pool)"#,
            ),
            (
                "npu.max_pool2d",
                r#"data = wildcard().has_dtype("int8") | wildcard().has_dtype("uint8")
is_op("nn.max_pool2d")(data).optional(is_op("clip"))"#,
            ),
        ],
        with_channel_bias: &[],
        ops: &["qnn.requantize", "qnn.concatenate", "reshape", "squeeze", "nn.batch_flatten"],
        except_dtypes: &[],
        except_flags: &[],
    },
];

impl Preset {
    pub fn find(name: &str) -> Option<&'static Preset> {
        PRESETS.iter().find(|preset| preset.name == name)
    }
}
