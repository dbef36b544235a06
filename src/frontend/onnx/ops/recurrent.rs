//! Recurrent layers, unrolled as in TVM.

use crate::diagnostic::{Result, ensure, error};
use crate::frontend::decompose::recurrent::{Gru, Linear, Lstm, Rnn, Sequence, Unrolled, unroll};
use crate::frontend::emit::Emitter;
use crate::frontend::onnx::node::{Converter, Node, Outputs, many};
use crate::frontend::onnx::ops::activation::CURVES;
use crate::frontend::onnx::term::{Term, ids};
use crate::ir::{ExprId, attrs};

/// The weights tell the size.
const REDUNDANT: &[&str] = &["hidden_size", "output_sequence"];

pub const OPS: &[Converter] = &[
    many("RNN", rnn).ignoring(REDUNDANT),
    many("GRU", gru).ignoring(REDUNDANT),
    many("LSTM", lstm).ignoring(REDUNDANT),
];

type Activation = Box<dyn Fn(&mut Emitter, ExprId) -> Result<ExprId>>;

/// What a cell needs to run in one direction.
struct Direction<'d, const N: usize> {
    index: usize,
    input: Linear,
    hidden: Linear,
    activations: &'d [Activation],
    sequence: Sequence<'d>,
    start: [ExprId; N],
}

fn rnn<'a>(n: &Node<'a>) -> Outputs<'a> {
    layer(n, &[0], &["Tanh"], &|b, d| {
        unroll(
            b,
            &Rnn { input: d.input, hidden: d.hidden, activation: &d.activations[0] },
            d.sequence,
            d.start,
        )
    })
}

fn gru<'a>(n: &Node<'a>) -> Outputs<'a> {
    let linear_before_reset = n.flag("linear_before_reset", false);
    layer(n, &[1, 0, 2], &["Sigmoid", "Tanh"], &|b, d| {
        let mut cell = Gru::new(b, d.input, d.hidden, linear_before_reset)?;
        (cell.gate, cell.candidate) = (&d.activations[0], &d.activations[1]);
        unroll(b, &cell, d.sequence, d.start)
    })
}

fn lstm<'a>(n: &Node<'a>) -> Outputs<'a> {
    let couples_gates = n.flag("input_forget", false);
    n.differs_if(couples_gates, "it ignores the attribute `input_forget` of {op}");
    let peepholes = n.optional(7).map_or(Ok(Vec::new()), |all| all.unstack(0))?;
    let peepholes: Vec<_> = peepholes.into_iter().map(|own| own.split::<3>(0)).collect();
    layer(n, &[0, 2, 3, 1], &["Sigmoid", "Tanh", "Tanh"], &|b, d| {
        let mut cell = Lstm::new(b, d.input, d.hidden)?;
        (cell.gate, cell.candidate, cell.output) = (&d.activations[0], &d.activations[1], &d.activations[2]);
        cell.couples_gates = couples_gates;
        if let Some([input, output, forget]) = peepholes.get(d.index) {
            cell.peepholes = [input, forget, output].map(|weights| Some(weights.id));
        }
        unroll(b, &cell, d.sequence, d.start)
    })
}

/// Those of each direction in turn. They take their parameters from two lists, each as it needs one.
fn activations(n: &Node, defaults: &[&'static str], directions: usize) -> Result<Vec<Activation>> {
    let count = defaults.len() * directions;
    let names = n
        .texts("activations")
        .unwrap_or_else(|| defaults.repeat(directions).into_iter().map(Into::into).collect());
    ensure!(names.len() >= count, "it needs {count} activations, but has {}", names.len());
    let mut lists =
        ["activation_alpha", "activation_beta"].map(|name| n.floats(name).unwrap_or_default().into_iter());
    let limit = n.float("clip");
    n.differs_if(limit.is_some(), "it ignores the attribute `clip` of {op}");
    let mut all = Vec::<Activation>::new();
    for (index, name) in names.iter().take(count).enumerate() {
        let curve = CURVES.iter().find(|curve| curve.name.eq_ignore_ascii_case(name));
        let curve = curve.ok_or_else(|| error!("unknown activation \"{name}\""))?;
        let parameters: Vec<_> = curve
            .defaults
            .iter()
            .zip(&mut lists)
            .map(|(&default, list)| list.next().unwrap_or(default))
            .collect();
        // The third is applied to an LSTM's memory, which is not clipped.
        let limit = limit.filter(|_| index % defaults.len() < 2);
        all.push(Box::new(move |b, x| {
            let x = limit.map_or(Ok(x), |limit| b.clip(x, -limit, limit))?;
            (curve.build)(b, x, &parameters)
        }));
    }
    Ok(all)
}

/// `gates` says which of ONNX's gates each of the cell's is. The state has `N` parts.
fn layer<'a, const N: usize>(
    n: &Node<'a>,
    gates: &[usize],
    default_activations: &[&'static str],
    run: &dyn Fn(&mut Emitter, Direction<N>) -> Result<Unrolled<N>>,
) -> Outputs<'a> {
    let direction = n.choice("direction", &["forward", "reverse", "bidirectional"]);
    let (count, is_batch_first) = (1 + usize::from(direction == "bidirectional"), n.flag("layout", false));
    n.differs_if(direction == "reverse", "it runs a reverse {op} forwards");
    n.differs_if(is_batch_first, "it refuses a {op} whose batch axis is first");
    let batch_axis = usize::from(!is_batch_first);
    let x = n.input(0).move_axis(batch_axis, 1);
    let by_direction = |all: Term<'a>| {
        ensure!(all.known_size(0)? == count as i64, "{} is not for {count} directions", all.ty());
        all.unstack(0)
    };
    let in_order = |all: Term<'a>| {
        let parts = all.set("split", attrs![indices_or_sections = gates.len()]);
        let ordered: Vec<_> = gates.iter().map(|&gate| parts.field(gate)).collect();
        if gates.len() == 1 { all.id } else { n.concatenate(&ordered, 0).id }
    };
    let steps = ids(&x.unstack(0)?);
    let weights = [by_direction(n.input(1))?, by_direction(n.input(2))?];
    let biases = n.optional(3).map(by_direction).transpose()?;
    let state_shape = [count as i64, x.known_size(1)?, n.input(2).known_size(-1)?];
    let start = |part: usize| match n.optional(5 + part) {
        Some(given) => by_direction(given.move_axis(batch_axis, 1)),
        None => by_direction(n.call("zeros", &[], attrs![shape = state_shape, dtype = x.dtype()])),
    };
    let starts = (0..N).map(start).collect::<Result<Vec<_>>>()?;
    let is_full =
        |lengths: &Term| lengths.value().is_some_and(|all| all.ints().all(|own| own == steps.len() as i64));
    let lengths = n.optional(4).filter(|lengths| !is_full(lengths)).map(|lengths| lengths.id);
    n.differs_if(lengths.is_some() && gates.len() != 3, "it ignores the lengths of the sequences in {op}");
    let activations = activations(n, default_activations, count)?;

    // For each direction, the output of each step and then each part of the last state.
    let mut results = Vec::new();
    for (index, activations) in activations.chunks(default_activations.len()).enumerate() {
        let biases = biases.as_ref().map(|all| all[index].split::<2>(0));
        let [input, hidden] = [0, 1].map(|side| Linear {
            weight: in_order(weights[side][index]),
            bias: biases.map(|both| in_order(both[side])),
        });
        let sequence = Sequence { steps: &steps, backwards: index == 1 || direction == "reverse", lengths };
        let start = std::array::from_fn(|part| starts[part][index].id);
        results.push(n.decompose(|b| {
            let unrolled = run(b, Direction { index, input, hidden, activations, sequence, start })?;
            Ok([&unrolled.outputs[..], &unrolled.state].concat())
        })?);
    }
    let joined = |at: usize| match &results[..] {
        [only] => only[at].expand(0),
        both => n.stack(&[both[0][at], both[1][at]], 0),
    };
    let outputs = match &results[..] {
        [only] => n.stack(&only[..steps.len()], 0).expand(1),
        _ => n.stack(&(0..steps.len()).map(joined).collect::<Vec<_>>(), 0),
    };
    let states = (0..N).map(|part| joined(steps.len() + part).move_axis(1, batch_axis));
    Ok([outputs.move_axis(2, 2 * batch_axis)].into_iter().chain(states).collect())
}
