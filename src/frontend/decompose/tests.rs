//! The decompositions against their formulas, worked out on single numbers.

use super::recurrent::{Cell, Gru, Linear, Lstm, Sequence, unroll};
use super::{activation, norm};
use crate::diagnostic::Result;
use crate::frontend::emit::Emitter;
use crate::interp::{Engine, Interpreter};
use crate::ir::{Arena, ExprId, Function, Module, Typed, Types};
use crate::rewrite::Builder;
use crate::tensor::{DType, Tensor};

fn assert_gives(build: impl FnOnce(&mut Emitter) -> Result<ExprId>, wanted: &[f64]) {
    let mut arena = Arena::default();
    let mut b = Emitter(Builder::new(&mut arena, Types::default(), "test"));
    let body = build(&mut b).unwrap();
    let main = b.function(Function::new(Vec::new(), body));
    let module = Module { functions: [("main".into(), main)].into(), type_defs: Vec::new() };
    let types = crate::infer::infer(&mut arena, &module).unwrap();
    let mut interpreter =
        Interpreter::new(Typed { arena: &arena, module: &module, types: &types }, &[]).unwrap();
    let result = interpreter.run(Vec::new()).unwrap();
    let found = result.tensor().unwrap();
    assert_eq!(found.shape().iter().product::<usize>(), wanted.len());
    for (index, wanted) in wanted.iter().enumerate() {
        assert!((found.float(index) - wanted).abs() < 1e-9, "{found:?} lacks {wanted} at {index}");
    }
}

fn floats(b: &mut Emitter, shape: &[usize], values: &[f64]) -> ExprId {
    b.constant(Tensor::from_floats(DType::Float64, shape, values).unwrap())
}

fn linear(b: &mut Emitter, weights: &[f64], biases: &[f64]) -> Linear {
    Linear { weight: floats(b, &[weights.len(), 1], weights), bias: Some(floats(b, &[biases.len()], biases)) }
}

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

#[test]
fn activations_follow_their_formulas() {
    type Pair = (fn(&mut Emitter, ExprId) -> Result<ExprId>, fn(f64) -> f64);
    let pairs: [Pair; 4] = [
        (activation::mish, |x| x * x.exp().ln_1p().tanh()),
        (activation::hard_swish, |x| x * (x + 3.0).clamp(0.0, 6.0) / 6.0),
        (activation::round_to_even, f64::round_ties_even),
        (|b, x| activation::selu(b, x, 2.0, 3.0), |x| 3.0 * if x > 0.0 { x } else { 2.0 * x.exp_m1() }),
    ];
    let values = [-4.0, -1.5, -0.5, 0.0, 0.7, 2.5, 5.0];
    for (build, formula) in pairs {
        let on_values = |b: &mut Emitter| {
            let x = floats(b, &[values.len()], &values);
            build(b, x)
        };
        assert_gives(on_values, &values.map(formula));
    }
}

#[test]
fn a_group_may_share_one_scale() {
    let build = |b: &mut Emitter| {
        let x = floats(b, &[1, 4, 1], &[1.0, 3.0, 8.0, 0.0]);
        let args = [x, floats(b, &[2], &[2.0, 5.0]), floats(b, &[2], &[0.0, 1.0])];
        norm::group_norm(b, args, 2, 0.0)
    };
    assert_gives(build, &[-2.0, 2.0, 6.0, -4.0]);
}

#[test]
fn a_gru_resets_before_or_after_its_product() {
    let (x, h) = (0.5, -2.0);
    let (reset, update) = (sigmoid(0.1 * x + 0.4 * h + 0.7), sigmoid(0.2 * x + 0.5 * h + 0.8));
    for (linear_before_reset, recalled) in [(true, reset * (0.6 * h + 0.9)), (false, 0.6 * reset * h + 0.9)] {
        let build = |b: &mut Emitter| {
            let input = linear(b, &[0.1, 0.2, 0.3], &[0.0, 0.0, 1.0]);
            let hidden = linear(b, &[0.4, 0.5, 0.6], &[0.7, 0.8, 0.9]);
            let (x, h) = (floats(b, &[1, 1], &[x]), floats(b, &[1, 1], &[h]));
            Ok(Gru::new(b, input, hidden, linear_before_reset)?.step(b, x, [h])?[0])
        };
        assert_gives(build, &[update * h + (1.0 - update) * (0.3 * x + 1.0 + recalled).tanh()]);
    }
}

#[test]
fn an_lstm_with_peepholes_runs_backwards_from_the_end_of_each_row() {
    let step = |x: f64, [h, c]: [f64; 2]| {
        let (input, forget) = (sigmoid(0.1 * x + 0.5 * h + c), sigmoid(0.2 * x + 0.6 * h + 1.0 + 2.0 * c));
        let c = (forget * c + input * (0.3 * x + 0.7 * h).tanh()).min(0.6);
        [sigmoid(0.4 * x + 0.8 * h + 3.0 * c) * c.tanh(), c]
    };
    let build = |b: &mut Emitter| {
        let input = linear(b, &[0.1, 0.2, 0.3, 0.4], &[0.0, 1.0, 0.0, 0.0]);
        let hidden = linear(b, &[0.5, 0.6, 0.7, 0.8], &[0.0; 4]);
        let mut cell = Lstm::new(b, input, hidden)?;
        cell.peepholes = [1.0, 2.0, 3.0].map(|weight| Some(floats(b, &[1], &[weight])));
        cell.memory_limit = Some(0.6);
        let data = floats(b, &[2, 2, 1], &[1.0, -2.0, 3.0, 4.0]);
        let steps = b.unbind(data, 0)?;
        let lengths = Some(b.constant(Tensor::from_ints(DType::Int32, &[2], &[2, 1])?));
        let start = floats(b, &[2, 1], &[0.5, 0.5]);
        let unrolled = unroll(b, &cell, Sequence { steps: &steps, backwards: true, lengths }, [start; 2])?;
        b.stack(&unrolled.outputs, 0)
    };
    let last = step(3.0, [0.5; 2]);
    assert_gives(build, &[step(1.0, last)[0], step(-2.0, [0.5; 2])[0], last[0], 0.0]);
}
