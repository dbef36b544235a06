//! Recurrent layers, unrolled: a cell is applied to each step of a sequence in turn.
//!
//! A step is a matrix of `(batch, features)`, and each part of a state is one of `(batch, units)`.

use crate::diagnostic::{Result, ensure};
use crate::frontend::emit::Emitter;
use crate::ir::ExprId;

pub type Activation<'f> = &'f dyn Fn(&mut Emitter, ExprId) -> Result<ExprId>;

pub const SIGMOID: Activation = &|b, x| b.unary("sigmoid", x);
pub const TANH: Activation = &|b, x| b.unary("tanh", x);

/// A matrix of `(gates * units, features)` and a bias of `(gates * units)`, gate after gate.
#[derive(Clone, Copy)]
pub struct Linear {
    pub weight: ExprId,
    pub bias: Option<ExprId>,
}

impl Linear {
    fn apply(self, b: &mut Emitter, x: ExprId) -> Result<ExprId> {
        let product = b.binary("nn.dense", x, self.weight)?;
        add_biases(b, product, &[self.bias])
    }

    fn gates<const N: usize>(self, b: &mut Emitter) -> Result<[Linear; N]> {
        let weights: [_; N] = b.sections(self.weight, 0)?;
        let biases: Option<[_; N]> = self.bias.map(|bias| b.sections(bias, -1)).transpose()?;
        Ok(std::array::from_fn(|gate| Linear { weight: weights[gate], bias: biases.map(|all| all[gate]) }))
    }
}

fn add_biases(b: &mut Emitter, x: ExprId, biases: &[Option<ExprId>]) -> Result<ExprId> {
    biases.iter().flatten().try_fold(x, |sum, &bias| b.binary("add", sum, bias))
}

/// The first of the `N` parts of a cell's state is its output.
pub trait Cell<const N: usize> {
    fn step(&self, b: &mut Emitter, x: ExprId, state: [ExprId; N]) -> Result<[ExprId; N]>;
}

pub struct Rnn<'f> {
    pub input: Linear,
    pub hidden: Linear,
    pub activation: Activation<'f>,
}

impl Cell<1> for Rnn<'_> {
    fn step(&self, b: &mut Emitter, x: ExprId, [hidden]: [ExprId; 1]) -> Result<[ExprId; 1]> {
        let terms = [self.input.apply(b, x)?, self.hidden.apply(b, hidden)?];
        let sum = b.op("add", &terms)?;
        Ok([(self.activation)(b, sum)?])
    }
}

/// Its gates are in the order reset, update, candidate.
pub struct Gru<'f> {
    input: Linear,
    hidden: GruWeights,
    pub gate: Activation<'f>,
    pub candidate: Activation<'f>,
}

#[derive(Clone, Copy)]
enum GruWeights {
    /// The reset gate scales the product.
    Joined(Linear),
    /// The reset gate scales the state, so the candidate's product has to wait for it.
    ByGate([Linear; 3]),
}

impl Gru<'_> {
    pub fn new(b: &mut Emitter, input: Linear, hidden: Linear, linear_before_reset: bool) -> Result<Self> {
        let hidden = if linear_before_reset {
            GruWeights::Joined(hidden)
        } else {
            GruWeights::ByGate(hidden.gates(b)?)
        };
        Ok(Gru { input, hidden, gate: SIGMOID, candidate: TANH })
    }
}

impl Cell<1> for Gru<'_> {
    fn step(&self, b: &mut Emitter, x: ExprId, [hidden]: [ExprId; 1]) -> Result<[ExprId; 1]> {
        let [x_reset, x_update, x_candidate] = self.input.apply(b, x).and_then(|all| b.sections(all, -1))?;
        let gate = |b: &mut Emitter, own, recalled| {
            b.binary("add", own, recalled).and_then(|sum| (self.gate)(b, sum))
        };
        let (h_update, h_candidate) = match self.hidden {
            GruWeights::Joined(all) => {
                let [reset, update, candidate] = all.apply(b, hidden).and_then(|all| b.sections(all, -1))?;
                let reset = gate(b, x_reset, reset)?;
                (update, b.binary("multiply", reset, candidate)?)
            }
            GruWeights::ByGate([reset, update, candidate]) => {
                let reset = reset.apply(b, hidden).and_then(|recalled| gate(b, x_reset, recalled))?;
                let kept = b.binary("multiply", reset, hidden)?;
                (update.apply(b, hidden)?, candidate.apply(b, kept)?)
            }
        };
        let update = gate(b, x_update, h_update)?;
        let candidate = b.binary("add", x_candidate, h_candidate).and_then(|sum| (self.candidate)(b, sum))?;
        let gap = b.binary("subtract", hidden, candidate)?;
        let kept = b.binary("multiply", gap, update)?;
        Ok([b.binary("add", kept, candidate)?])
    }
}

/// Its gates are in the order input, forget, candidate, output. Its state is `[hidden, memory]`.
pub struct Lstm<'f> {
    /// The input's matrix beside the state's, so that a step needs one product.
    weight: ExprId,
    biases: [Option<ExprId>; 2],
    /// What the input, forget and output gates see of the memory: vectors of `(units)`.
    pub peepholes: [Option<ExprId>; 3],
    /// The forget gate is one minus the input gate, and its own weights do not count.
    pub couples_gates: bool,
    /// The largest magnitude that the memory may reach.
    pub memory_limit: Option<f64>,
    pub gate: Activation<'f>,
    pub candidate: Activation<'f>,
    /// Applied to the memory, before the output gate.
    pub output: Activation<'f>,
    /// Applied to each new hidden state.
    pub projection: Option<Activation<'f>>,
}

impl Lstm<'_> {
    pub fn new(b: &mut Emitter, input: Linear, hidden: Linear) -> Result<Self> {
        Ok(Lstm {
            weight: b.concatenate(&[input.weight, hidden.weight], 1)?,
            biases: [input.bias, hidden.bias],
            peepholes: [None; 3],
            couples_gates: false,
            memory_limit: None,
            gate: SIGMOID,
            candidate: TANH,
            output: TANH,
            projection: None,
        })
    }

    fn open(&self, b: &mut Emitter, sum: ExprId, peephole: Option<ExprId>, memory: ExprId) -> Result<ExprId> {
        let seen = peephole.map(|weights| b.binary("multiply", weights, memory)).transpose()?;
        add_biases(b, sum, &[seen]).and_then(|sum| (self.gate)(b, sum))
    }
}

impl Cell<2> for Lstm<'_> {
    fn step(&self, b: &mut Emitter, x: ExprId, [hidden, memory]: [ExprId; 2]) -> Result<[ExprId; 2]> {
        let product =
            b.concatenate(&[x, hidden], 1).and_then(|both| b.binary("nn.dense", both, self.weight))?;
        let [input, forget, candidate, output] =
            add_biases(b, product, &self.biases).and_then(|all| b.sections(all, -1))?;
        let input = self.open(b, input, self.peepholes[0], memory)?;
        let forget = match self.couples_gates {
            true => b.before("subtract", 1.0, input)?,
            false => self.open(b, forget, self.peepholes[1], memory)?,
        };
        let candidate = (self.candidate)(b, candidate)?;
        let terms = [b.binary("multiply", forget, memory)?, b.binary("multiply", input, candidate)?];
        let memory = b.op("add", &terms)?;
        let memory = self.memory_limit.map_or(Ok(memory), |limit| b.clip(memory, -limit, limit))?;
        let factors = [self.open(b, output, self.peepholes[2], memory)?, (self.output)(b, memory)?];
        let hidden = b.op("multiply", &factors)?;
        Ok([self.projection.map_or(Ok(hidden), |project| project(b, hidden))?, memory])
    }
}

#[derive(Clone, Copy)]
pub struct Sequence<'s> {
    /// From `Emitter::unbind`.
    pub steps: &'s [ExprId],
    pub backwards: bool,
    /// An integer vector of `(batch)`. Past its length, a row keeps its state and its outputs are zero.
    pub lengths: Option<ExprId>,
}

pub struct Unrolled<const N: usize> {
    /// In the order of the steps, in either direction.
    pub outputs: Vec<ExprId>,
    pub state: [ExprId; N],
}

pub fn unroll<const N: usize>(
    b: &mut Emitter,
    cell: &dyn Cell<N>,
    sequence: Sequence,
    mut state: [ExprId; N],
) -> Result<Unrolled<N>> {
    let count = sequence.steps.len();
    ensure!(count > 0, "its sequence is empty");
    let lengths = sequence.lengths.map(|lengths| b.along(lengths, 0, 2)).transpose()?;
    let mut outputs = sequence.steps.to_vec();
    for turn in 0..count {
        let time = if sequence.backwards { count - 1 - turn } else { turn };
        let next = cell.step(b, sequence.steps[time], state)?;
        let Some(lengths) = lengths else {
            (outputs[time], state) = (next[0], next);
            continue;
        };
        let (is_within, zero) = (b.with("greater", lengths, time as f64)?, b.like(next[0], 0.0)?);
        outputs[time] = b.op("where", &[is_within, next[0], zero])?;
        for (part, new) in state.iter_mut().zip(next) {
            *part = b.op("where", &[is_within, new, *part])?;
        }
    }
    Ok(Unrolled { outputs, state })
}
