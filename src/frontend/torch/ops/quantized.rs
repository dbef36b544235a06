//! The operators of the namespace `quantized`.

use super::qnn::{
    call_qnn, clamp, concatenate, leaky_relu, operand, output, requantize, table, through_float,
};
use super::{activation, norm, packed, pool};
use crate::diagnostic::{Result, ensure};
use crate::frontend::torch::call::{Call, Converter, Table};
use crate::frontend::torch::memory::Quantization;
use crate::frontend::torch::value::Value;
use crate::ir::{Attrs, ExprId, attrs};
use crate::tensor::DType;

pub const QUANTIZED: Table = &[
    ("conv1d conv2d", Converter::Value(packed::convolution)),
    ("conv1d_relu conv2d_relu", Converter::Value(|c| then_relu(c, packed::convolution))),
    ("linear", Converter::Value(packed::linear)),
    ("linear_relu", Converter::Value(|c| then_relu(c, packed::linear))),
    ("linear_dynamic", Converter::Value(packed::dynamic_linear)),
    ("linear_relu_dynamic", Converter::Value(|c| then_relu(c, packed::dynamic_linear))),
    ("linear_dynamic_fp16", Converter::Value(packed::half_linear)),
    ("linear_relu_dynamic_fp16", Converter::Value(|c| then_relu(c, packed::half_linear))),
    ("add add_scalar", Converter::Value(add)),
    ("add_relu add_scalar_relu", Converter::Value(|c| then_relu(c, add))),
    ("mul mul_scalar", Converter::Value(multiply)),
    ("mul_relu mul_scalar_relu", Converter::Value(|c| then_relu(c, multiply))),
    ("cat", Converter::Value(cat)),
    ("cat_relu", Converter::Value(|c| then_relu(c, cat))),
    ("relu6 clamp", Converter::Value(relu6)),
    ("max_pool1d max_pool2d", Converter::Value(pool::sliding_max)),
    ("hardswish sigmoid", Converter::Value(by_table)),
    ("leaky_relu elu softmax", Converter::Value(with_parameters)),
    ("batch_norm batch_norm1d batch_norm2d batch_norm3d", Converter::Value(batch_norm)),
    ("batch_norm_relu batch_norm2d_relu batch_norm3d_relu", Converter::Value(|c| then_relu(c, batch_norm))),
    ("layer_norm group_norm instance_norm", Converter::Value(other_norm)),
];

fn then_relu(c: &mut Call, layer: fn(&mut Call) -> Result<Value>) -> Result<Value> {
    match layer(c)? {
        Value::Fresh(x, Some(quantization)) => clamp(c, x, quantization, 0.0, f64::INFINITY),
        real => c.expr(&real).and_then(|x| c.unary("nn.relu", x)).map(Value::from),
    }
}

fn by_table(c: &mut Call) -> Result<Value> {
    let ((x, input), output) = (operand(c, 0)?, output(c, 1)?);
    table(c, x, input, output)
}

fn with_parameters(c: &mut Call) -> Result<Value> {
    let (x, input) = operand(c, 0)?;
    match c.name {
        "leaky_relu" => {
            let (alpha, output) = (c.float(1)?, output(c, 3)?);
            leaky_relu(c, x, input, output, alpha)
        }
        "elu" => {
            let (output, alpha, scale, input_scale) =
                (output(c, 1)?, c.float_or(3, 1.0)?, c.float_or(4, 1.0)?, c.float_or(5, 1.0)?);
            through_float(c, x, input, output, &|c, real| activation::elu(c, real, alpha, scale, input_scale))
        }
        _ => {
            let (axis, output) = (c.int(1)?, output(c, 2)?);
            through_float(c, x, input, output, &|c, real| c.call("nn.softmax", &[real], attrs![axis = axis]))
        }
    }
}

/// `quantized::relu6` has a flag for its in-place form.
fn relu6(c: &mut Call) -> Result<Value> {
    let (target, is_in_place) = (c.slot(0)?, c.name == "relu6" && c.flag(1)?);
    match activation::clamp(c)? {
        Value::Fresh(x, _) if is_in_place => {
            c.state.memory.write(&mut c.state.b, target, x).map(|()| Value::Tensor(target))
        }
        result => Ok(result),
    }
}

fn of_two_tensors(c: &mut Call, op: &str) -> Result<Value> {
    let ((a, left), (b, right), output) = (operand(c, 0)?, operand(c, 1)?, output(c, 2)?);
    Ok(Value::Fresh(call_qnn(c, op, &[a, b], &[left, right, output], Attrs::default())?, Some(output)))
}

fn with_scalar(c: &mut Call) -> Result<(ExprId, Quantization, f64)> {
    let ((x, input), value) = (operand(c, 0)?, c.float(1)?);
    ensure!(value.is_finite(), "the scalar must be finite");
    Ok((x, input, value))
}

/// For a scalar, PyTorch changes the scale and the zero point, and the integers only if it must.
fn add(c: &mut Call) -> Result<Value> {
    if c.args.len() != 2 {
        return of_two_tensors(c, "qnn.add");
    }
    let (mut x, Quantization { scale, zero_point }, value) = with_scalar(c)?;
    let dtype = c.dtype(x)?;
    let (least, most) = dtype.finite_range();
    let moved = zero_point as f64 - (value / scale).round_ties_even();
    let shifted = Quantization { scale, zero_point: (moved as i32).into() };
    let widening = (most.max(moved) - least.min(moved)) / (most - least);
    let output = Quantization { scale: scale * widening, zero_point: moved.clamp(least, most) as i64 };
    if output != shifted {
        x = c.cast(x, DType::Int32).and_then(|wide| requantize(c, wide, shifted, output, dtype))?;
    }
    Ok(Value::Fresh(x, Some(output)))
}

fn multiply(c: &mut Call) -> Result<Value> {
    if c.args.len() != 2 {
        return of_two_tensors(c, "qnn.mul");
    }
    let (x, Quantization { scale, zero_point }, value) = with_scalar(c)?;
    let (least, most) = c.dtype(x)?.finite_range();
    let (x, scale, zero_point) = if value == 0.0 {
        (c.unary("zeros_like", x)?, 1.0, 0)
    } else if value < 0.0 {
        (c.before("subtract", most + least, x)?, scale * -value, (most + least) as i64 - zero_point)
    } else {
        (x, scale * value, zero_point)
    };
    Ok(Value::Fresh(x, Some(Quantization { scale, zero_point })))
}

fn cat(c: &mut Call) -> Result<Value> {
    let first = c.list(0)?.first().and_then(|first| c.quantization_of(first));
    let output = match first {
        Some(first) if !c.has(2) => first,
        _ => output(c, 2)?,
    };
    concatenate(c, output)
}

fn batch_norm(c: &mut Call) -> Result<Value> {
    let ((x, input), epsilon, output) = (operand(c, 0)?, c.float(5)?, output(c, 6)?);
    let normalize = |c: &mut Call, real| {
        let shape = norm::channels(c, real)?;
        let mut args = [real; 5];
        for (index, arg) in args.iter_mut().enumerate().skip(1) {
            *arg = c.weight(index, real, &shape)?;
        }
        norm::batch_norm(c, args, epsilon)
    };
    through_float(c, x, input, output, &normalize)
}

fn other_norm(c: &mut Call) -> Result<Value> {
    let ((x, input), output) = (operand(c, 0)?, output(c, c.args.len().saturating_sub(2))?);
    through_float(c, x, input, output, &|c, real| match c.name {
        "layer_norm" => norm::layer_norm(c, real),
        "group_norm" => norm::group_norm(c, real),
        _ => c.float(3).and_then(|epsilon| norm::instance_norm(c, real, epsilon)),
    })
}
