//! Which rule converts each operator.

use super::site::{Converted, Site};
use super::{arithmetic, layers};
use crate::ir::Op;
use crate::rewrite::Builder;

pub type Rule = fn(&mut Builder, &mut Site) -> Converted;

pub fn rule_for(op: Op) -> Option<Rule> {
    Some(match op.name {
        "reshape" | "squeeze" | "strided_slice" | "transpose" | "expand_dims" | "broadcast_to" | "take"
        | "max" | "min" | "nn.max_pool2d" | "nn.batch_flatten" | "nn.depth_to_space" | "image.resize2d" => {
            layers::unchanged
        }
        "topk" => layers::topk,
        "split" => layers::split,
        "concatenate" => layers::concatenate,
        "nn.pad" => layers::pad,
        "nn.conv2d" | "nn.conv2d_transpose" => layers::conv,
        "nn.dense" => layers::dense,
        "nn.batch_matmul" => layers::batch_matmul,
        "nn.bias_add" => layers::bias_add,
        "nn.avg_pool2d" => layers::avg_pool,
        "nn.global_avg_pool2d" | "nn.adaptive_avg_pool1d" => layers::wide_avg_pool,
        "mean" => arithmetic::mean,
        "clip" => arithmetic::clip_limits,
        "nn.relu" => arithmetic::relu,
        "nn.leaky_relu" => arithmetic::leaky_relu,
        "add" | "subtract" | "multiply" => arithmetic::binary,
        "minimum" | "maximum" => arithmetic::choice,
        "abs" | "erf" | "exp" | "log" | "rsqrt" | "sigmoid" | "sqrt" | "tanh" | "nn.softmax" => {
            arithmetic::unary
        }
        _ => return None,
    })
}
