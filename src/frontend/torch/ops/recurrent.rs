//! LSTM, GRU and plain recurrent layers, unrolled, and their single cells.

use std::slice::Iter;

use crate::diagnostic::{Result, bail, ensure, error};
use crate::frontend::decompose::recurrent::{Gru, Linear, Lstm, Rnn, Sequence, TANH, unroll};
use crate::frontend::emit::Emitter;
use crate::frontend::torch::call::{Call, Converter, Table};
use crate::frontend::torch::value::Value;
use crate::ir::ExprId;

pub const OPS: Table = &[
    ("lstm", Converter::Value(|c| layers(c, Kind::Lstm))),
    ("gru", Converter::Value(|c| layers(c, Kind::Gru))),
    ("rnn_tanh", Converter::Value(|c| layers(c, Kind::Tanh))),
    ("rnn_relu", Converter::Value(|c| layers(c, Kind::Relu))),
    ("lstm_cell", Converter::Value(|c| cell(c, Kind::Lstm))),
    ("gru_cell", Converter::Value(|c| cell(c, Kind::Gru))),
    ("rnn_tanh_cell", Converter::Value(|c| cell(c, Kind::Tanh))),
    ("rnn_relu_cell", Converter::Value(|c| cell(c, Kind::Relu))),
];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Lstm,
    Gru,
    Tanh,
    Relu,
}

/// The weights of one layer in one direction.
struct Weights {
    input: Linear,
    hidden: Linear,
    projection: Option<ExprId>,
}

impl Weights {
    /// The step `x` and the state tell the shapes of missing ones.
    fn take(
        c: &mut Call,
        kind: Kind,
        params: &mut Iter<Value>,
        has_biases: bool,
        x: ExprId,
        state: &[ExprId],
    ) -> Result<Weights> {
        let width = |x| c.shape(x).map(|shape| shape.last().copied().unwrap_or(1));
        let (features, outputs, units) = (width(x)?, width(state[0])?, width(state[state.len() - 1])?);
        let rows = units
            * match kind {
                Kind::Lstm => 4,
                Kind::Gru => 3,
                Kind::Tanh | Kind::Relu => 1,
            };
        let mut next = |shape: &[i64]| {
            params
                .next()
                .ok_or_else(|| error!("it has too few weights"))
                .and_then(|value| c.weight_of(value, x, shape))
        };
        let weights = [next(&[rows, features])?, next(&[rows, outputs])?];
        let biases = if has_biases { [Some(next(&[rows])?), Some(next(&[rows])?)] } else { [None; 2] };
        let [input, hidden] = [0, 1].map(|index| Linear { weight: weights[index], bias: biases[index] });
        // `proj_size` is less than `hidden_size`.
        let projection = (outputs != units).then(|| next(&[outputs, units])).transpose()?;
        Ok(Weights { input, hidden, projection })
    }
}

/// The hidden state, and an LSTM's memory.
fn initial_state(c: &mut Call, kind: Kind) -> Result<Vec<ExprId>> {
    if kind != Kind::Lstm {
        return Ok(vec![c.tensor(1)?]);
    }
    let [hidden, memory] = &c.list(1)?[..] else { bail!("its state must be two tensors") };
    Ok(vec![c.expr(hidden)?, c.expr(memory)?])
}

/// The output of each step, and the last state.
fn run(
    b: &mut Emitter,
    kind: Kind,
    Weights { input, hidden, projection }: Weights,
    sequence: Sequence,
    state: &[ExprId],
) -> Result<(Vec<ExprId>, Vec<ExprId>)> {
    let relu = |b: &mut Emitter, x| b.unary("nn.relu", x);
    let unrolled = match kind {
        Kind::Lstm => {
            let project =
                |b: &mut Emitter, x| projection.map_or(Ok(x), |weight| b.binary("nn.dense", x, weight));
            let mut cell = Lstm::new(b, input, hidden)?;
            cell.projection = Some(&project);
            let unrolled = unroll(b, &cell, sequence, [state[0], state[1]])?;
            return Ok((unrolled.outputs, unrolled.state.into()));
        }
        Kind::Gru => {
            Gru::new(b, input, hidden, true).and_then(|cell| unroll(b, &cell, sequence, [state[0]]))?
        }
        Kind::Tanh => unroll(b, &Rnn { input, hidden, activation: TANH }, sequence, [state[0]])?,
        Kind::Relu => unroll(b, &Rnn { input, hidden, activation: &relu }, sequence, [state[0]])?,
    };
    Ok((unrolled.outputs, unrolled.state.into()))
}

fn cell(c: &mut Call, kind: Kind) -> Result<Value> {
    let (x, state, has_biases) = (c.tensor(0)?, initial_state(c, kind)?, c.has(4));
    let params: Vec<_> = (2..6).map(|index| c.arg(index)).collect();
    let weights = Weights::take(c, kind, &mut params.iter(), has_biases, x, &state)?;
    let (_, state) =
        run(c, kind, weights, Sequence { steps: &[x], backwards: false, lengths: None }, &state)?;
    Ok(if kind == Kind::Lstm { state.into_iter().map(Value::from).collect() } else { state[0].into() })
}

fn layers(c: &mut Call, kind: Kind) -> Result<Value> {
    ensure!(matches!(c.arg(2), Value::List(_)) && c.arg(3).is_scalar(), "packed sequences are not supported");
    let (x, params, has_biases, layer_count) = (c.tensor(0)?, c.list(2)?, c.flag(3)?, c.int(4)?);
    let (directions, time_axis) = (1 + usize::from(c.flag(7)?), usize::from(c.flag(8)?));
    if c.flag(6)? && c.float(5)? > 0.0 && layer_count > 1 {
        c.warn_of_dropout();
    }
    ensure!(
        c.rank(x)? == 3 && c.shape(x)?[time_axis] > 0,
        "its operand must have 3 axes, and at least one step"
    );
    // For each part of the state, one matrix for each layer and direction.
    let mut parts =
        initial_state(c, kind)?.into_iter().map(|all| c.unbind(all, 0)).collect::<Result<Vec<_>>>()?;
    let count = layer_count * directions as i64;
    ensure!(
        count > 0 && parts.iter().all(|part| part.len() as i64 == count),
        "its state must have {count} matrices, one for each layer and direction"
    );
    let (mut steps, mut params) = (c.unbind(x, time_axis)?, params.iter());
    for layer in 0..layer_count as usize {
        let mut outputs = vec![Vec::new(); steps.len()];
        for direction in 0..directions {
            let index = layer * directions + direction;
            let state: Vec<_> = parts.iter().map(|part| part[index]).collect();
            let weights = Weights::take(c, kind, &mut params, has_biases, steps[0], &state)?;
            let sequence = Sequence { steps: &steps, backwards: direction == 1, lengths: None };
            let (results, state) = run(c, kind, weights, sequence, &state)?;
            outputs.iter_mut().zip(results).for_each(|(both, result)| both.push(result));
            parts.iter_mut().zip(state).for_each(|(part, last)| part[index] = last);
        }
        steps = outputs.iter().map(|both| c.concatenate(both, 1)).collect::<Result<_>>()?;
    }
    ensure!(params.next().is_none(), "it has too many weights");
    let results = [(&steps, time_axis)].into_iter().chain(parts.iter().map(|part| (part, 0)));
    results.map(|(matrices, axis)| c.stack(matrices, axis).map(Value::from)).collect()
}
