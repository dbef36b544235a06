//! UNIDIRECTIONAL_SEQUENCE_LSTM, unrolled over its steps.

use crate::diagnostic::{Result, ensure, error};
use crate::frontend::decompose::recurrent::{Cell, Linear, Lstm, Sequence, unroll};
use crate::frontend::emit::Emitter;
use crate::frontend::tflite::call::{Builtin, Call, activation};
use crate::frontend::tflite::curves;
use crate::frontend::tflite::file::Quantization;
use crate::frontend::tflite::quantized::{self, product_args};
use crate::ir::{ExprId, attrs};
use crate::tensor::DType::{self, Int16, Int32};
use crate::tensor::Tensor;

pub const OPS: &[Builtin] =
    &[Builtin::new("UNIDIRECTIONAL_SEQUENCE_LSTM", "nn.dense sigmoid tanh qnn.dense take", lstm)
        .in_integers()];

// Where its operands start. Each group is in the order input gate, forget gate, candidate, output gate.
const INPUT_WEIGHTS: usize = 1;
const HIDDEN_WEIGHTS: usize = 5;
/// The candidate has none.
const PEEPHOLES: usize = 9;
const BIASES: usize = 12;
const PROJECTION: usize = 16;
const HIDDEN: usize = 18;
const MEMORY: usize = 19;
const LAYER_NORMS: usize = 20;

fn lstm(c: &mut Call) -> Result<ExprId> {
    ensure!(!c.has(LAYER_NORMS + 1), "layer normalization is not supported");
    let is_plain = c.has(INPUT_WEIGHTS)
        && !c.has(PEEPHOLES + 1)
        && !c.has(PROJECTION)
        && c.options.str("activation") == "TANH";
    c.differs_if(c.quantization(INPUT_WEIGHTS + 1).is_some(), "refuses a quantized {}");
    c.differs_if(!is_plain, "ignores the coupled gates, peepholes, projection or activation of {}");
    let in_integers = is_plain && c.quantization(0).is_some() && c.declared(0)?.dtype()? == DType::Int8;

    let x = if in_integers { c.stored(0)? } else { c.real(0)? };
    let (time_axis, [first, second, features]) =
        (usize::from(!c.options.flag("time_major")), c.sizes(x, "data")?);
    let (batch, count) = if time_axis == 1 { (first, second) } else { (second, first) };
    c.differs_if(time_axis == 0 || batch > 1, "mixes up the steps and the rows of a batch in {}");
    let by_time = match time_axis {
        0 => x,
        _ if batch == 1 => c.b.call("reshape", &[x], attrs![newshape = [count, batch, features]])?,
        _ => c.b.permute(x, &[1, 0, 2])?,
    };
    let steps = c.b.unbind(by_time, 0)?;
    let sequence = Sequence { steps: &steps, backwards: false, lengths: None };
    let state = [start(c, HIDDEN, batch, in_integers)?, start(c, MEMORY, batch, in_integers)?];

    // With tanh, a step adds at most 1 to the memory, which starts at 0.
    let limit = c.options.float("cell_clip");
    let stays_below =
        c.options.str("activation") == "TANH" && c.declared(MEMORY)?.is_variable && count as f64 <= limit;
    let limit = (limit > 0.0 && !stays_below).then_some(limit);
    c.differs_if(limit.is_some(), "ignores the `cell_clip` of {}");
    if in_integers {
        let cell = IntegerCell::new(c, limit)?;
        return unroll(c.b, &cell, sequence, state)
            .and_then(|unrolled| c.b.stack(&unrolled.outputs, time_axis));
    }
    let outputs = in_floats(c, sequence, state, limit)?;
    c.b.stack(&outputs, time_axis).and_then(|outputs| c.store(outputs))
}

/// A part of the state. A variable starts every run at zero.
fn start(c: &mut Call, operand: usize, batch: i64, in_integers: bool) -> Result<ExprId> {
    let declared = c.declared(operand)?;
    if !declared.is_variable {
        return if in_integers { c.stored(operand) } else { c.real(operand) };
    }
    let shape = [batch, declared.shape.last().copied().unwrap_or_default()];
    if in_integers {
        let zero_point = scale_of(c, operand)?.zero_points[0];
        let zero = c.b.int_scalar(declared.dtype()?, zero_point)?;
        return c.b.broadcast(zero, &shape);
    }
    // TVM's importer gives this `split` into one part.
    let zeros = c.b.call("zeros", &[], attrs![shape = shape, dtype = DType::Float32])?;
    c.b.sections(zeros, 0).map(|[whole]| whole)
}

fn scale_of<'a>(c: &Call<'_, 'a>, operand: usize) -> Result<&'a Quantization> {
    c.quantization(operand).ok_or_else(|| error!("operand {operand} has no scale"))
}

/// Without an input gate of its own, a cell takes one minus the forget gate. That is the sigmoid of the negated sum.
fn input_gate(c: &mut Call, operand: usize) -> Result<ExprId> {
    if c.has(INPUT_WEIGHTS) {
        c.real(operand)
    } else {
        c.real(operand + 1).and_then(|x| c.b.unary("negative", x))
    }
}

/// The operands of the four gates, one after the other.
fn real_gates(c: &mut Call, first: usize) -> Result<ExprId> {
    let parts = [input_gate(c, first)?, c.real(first + 1)?, c.real(first + 2)?, c.real(first + 3)?];
    c.b.concatenate(&parts, 0)
}

fn stored_gates(c: &mut Call, first: usize) -> Result<ExprId> {
    let parts: Vec<_> = (first..first + 4).map(|operand| c.stored(operand)).collect::<Result<_>>()?;
    c.b.concatenate(&parts, 0)
}

fn in_floats(
    c: &mut Call,
    sequence: Sequence,
    state: [ExprId; 2],
    limit: Option<f64>,
) -> Result<Vec<ExprId>> {
    let optional = |c: &mut Call, operand| c.has(operand).then(|| c.real(operand)).transpose();
    let (input_weights, hidden_weights) = (real_gates(c, INPUT_WEIGHTS)?, real_gates(c, HIDDEN_WEIGHTS)?);
    let biases = real_gates(c, BIASES)?;
    // TVM's importer adds a second bias, of zeros.
    let zeros = Tensor::zeros(DType::Float32, &c.b.tensor_type(biases)?.concrete_shape()?)?;
    let hidden = Linear { weight: hidden_weights, bias: Some(c.b.constant(zeros)) };
    let input_peephole = c.has(PEEPHOLES + 1).then(|| input_gate(c, PEEPHOLES)).transpose()?;
    let peepholes = [input_peephole, optional(c, PEEPHOLES + 1)?, optional(c, PEEPHOLES + 2)?];

    let (projection, shift, options) = (optional(c, PROJECTION)?, optional(c, PROJECTION + 1)?, c.options);
    let (stored_as, dtype) = (c.result_quantization(), c.result_dtype()?);
    let project = |b: &mut Emitter, mut hidden: ExprId| {
        if let Some(weights) = projection {
            let (product, limit) = (b.binary("nn.dense", hidden, weights)?, options.float("proj_clip"));
            hidden = shift.map_or(Ok(product), |bias| b.binary("add", product, bias))?;
            hidden = if limit > 0.0 { b.clip(hidden, -limit, limit)? } else { hidden };
        }
        let Some(quantization) = stored_as else { return Ok(hidden) };
        quantization.quantize(b, hidden, dtype).and_then(|stored| quantization.dequantize(b, stored))
    };
    let activate = |b: &mut Emitter, x: ExprId| activation(b, options.str("activation"), x, None);

    let mut cell = Lstm::new(c.b, Linear { weight: input_weights, bias: Some(biases) }, hidden)?;
    (cell.peepholes, cell.memory_limit) = (peepholes, limit);
    cell.projection = Some(&project);
    (cell.candidate, cell.output) = (&activate, &activate);
    Ok(unroll(c.b, &cell, sequence, state)?.outputs)
}

/// TFLite's cell for int8 data: sums of int16 in steps of 2^-12, gates in steps of 2^-15, and a memory of int16.
struct IntegerCell<'a> {
    /// For the data and for the hidden state: their quantization, and the joined weights with theirs.
    products: [(&'a Quantization, ExprId, Quantization); 2],
    biases: ExprId,
    memory: &'a Quantization,
    memory_limit: Option<f64>,
    /// Tables of the curves.
    sigmoid: ExprId,
    tanh: ExprId,
    memory_tanh: ExprId,
}

/// Of the 15 bits of a sum, those before its point.
const SUM_WHOLE_BITS: u32 = 3;

fn steps_of(exponent: i32) -> Quantization {
    Quantization::per_tensor(2f32.powi(exponent), 0)
}

impl<'a> IntegerCell<'a> {
    fn new(c: &mut Call<'_, 'a>, memory_limit: Option<f64>) -> Result<IntegerCell<'a>> {
        let mut product = |operand, first| {
            let weights = stored_gates(c, first)?;
            let mut scales = Vec::new();
            for gate in first..first + 4 {
                let (own, rows) = (scale_of(c, gate)?, c.shape(gate)?.first().copied().unwrap_or_default());
                ensure!(own.zero_points == [0], "its weights cannot have a zero point");
                scales.extend(own.scales.iter().cycle().take(rows as usize));
            }
            ensure!(!scales.is_empty(), "it has no units");
            Ok((scale_of(c, operand)?, weights, Quantization { scales, zero_points: vec![0], axis: 0 }))
        };
        let products = [product(0, INPUT_WEIGHTS)?, product(HIDDEN, HIDDEN_WEIGHTS)?];
        let biases = stored_gates(c, BIASES)?;
        ensure!(c.declared(MEMORY)?.dtype()? == Int16, "with int8 data, only a memory of int16 is supported");
        let memory = scale_of(c, MEMORY)?;
        let whole_bits = (0..=6).find(|&bits| *memory == steps_of(bits as i32 - 15));
        let whole_bits = whole_bits
            .ok_or_else(|| error!("the scale of its memory must be a power of two from 2^-15 to 2^-9"))?;
        let (sigmoid, tanh) =
            (table(c.b, curves::sigmoid, SUM_WHOLE_BITS)?, table(c.b, curves::tanh, SUM_WHOLE_BITS)?);
        let memory_tanh =
            if whole_bits == SUM_WHOLE_BITS { tanh } else { table(c.b, curves::tanh, whole_bits)? };
        Ok(IntegerCell { products, biases, memory, memory_limit, sigmoid, tanh, memory_tanh })
    }

    fn sums(&self, b: &mut Emitter, side: usize, x: ExprId, dtype: DType) -> Result<ExprId> {
        let (x_is, weights, weights_are) = &self.products[side];
        let args = product_args(b, (x, x_is), (*weights, weights_are))?;
        let units = weights_are.scales.len();
        let sums = b.call("qnn.dense", &args, attrs![units = units, out_dtype = Int32])?;
        let sums = if side == 0 { b.binary("nn.bias_add", sums, self.biases)? } else { sums };
        x_is.times(weights_are, -1).requantize(b, sums, &steps_of(SUM_WHOLE_BITS as i32 - 15), dtype)
    }
}

/// The curve's value for every int16, with the negative ones last.
fn table(b: &mut Emitter, curve: fn(i32, u32) -> i32, whole_bits: u32) -> Result<ExprId> {
    let values =
        Tensor::from_int_fn(Int16, &[1 << 16], |bits| curve((bits as i16).into(), whole_bits).into())?;
    Ok(b.constant(values))
}

fn look_up(b: &mut Emitter, table: ExprId, x: ExprId) -> Result<ExprId> {
    b.cast(x, Int32).and_then(|indices| b.call("take", &[table, indices], attrs![axis = 0, mode = "wrap"]))
}

fn saturate(b: &mut Emitter, x: ExprId, dtype: DType) -> Result<ExprId> {
    let (least, most) = dtype.finite_range();
    b.clip(x, least, most).and_then(|x| b.cast(x, dtype))
}

impl Cell<2> for IntegerCell<'_> {
    fn step(&self, b: &mut Emitter, x: ExprId, [hidden, memory]: [ExprId; 2]) -> Result<[ExprId; 2]> {
        let gate_is = &steps_of(-15);
        let own = self.sums(b, 0, x, Int16).and_then(|sums| b.cast(sums, Int32))?;
        let sums = self.sums(b, 1, hidden, Int32).and_then(|recalled| b.binary("add", own, recalled))?;
        let [input, forget, candidate, output] =
            saturate(b, sums, Int16).and_then(|sums| b.sections(sums, -1))?;
        let [input, forget, output] = [input, forget, output].map(|sums| look_up(b, self.sigmoid, sums));
        let candidate = look_up(b, self.tanh, candidate)?;

        let kept = quantized::binary(b, "qnn.mul", (forget?, gate_is), (memory, self.memory), self.memory)?;
        let added = quantized::binary(b, "qnn.mul", (input?, gate_is), (candidate, gate_is), self.memory)?;
        let memory = quantized::binary(b, "qnn.add", (kept, self.memory), (added, self.memory), self.memory)?;
        let memory =
            self.memory_limit.map_or(Ok(memory), |limit| self.memory.clip(b, memory, -limit, limit))?;
        let shown = look_up(b, self.memory_tanh, memory)?;
        let next = quantized::binary(b, "qnn.mul", (output?, gate_is), (shown, gate_is), self.products[1].0)?;
        let dtype = b.dtype(hidden)?;
        Ok([saturate(b, next, dtype)?, memory])
    }
}
