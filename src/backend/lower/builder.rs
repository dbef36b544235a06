//! Adds nodes to a graph, working out their ranges and leaving out those that would change nothing.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::backend::flatten::Source;
use crate::backend::graph::{Arithmetic, Kind, Node, NodeId, Range, zip_lanes};
use crate::backend::kernels::copy::Axis;
use crate::backend::kernels::lanes::{Binary, Unary};
use crate::backend::kernels::requantize::Factor;
use crate::backend::memory::{Storage, Transfer, strides};
use crate::tensor::DType;

pub struct Builder {
    pub nodes: Vec<Node>,
    /// What new nodes are made for.
    pub source: Source,
    stores: FxHashMap<(NodeId, Storage), NodeId>,
}

impl Builder {
    pub fn new(source: Source) -> Builder {
        Builder { nodes: Vec::new(), source, stores: FxHashMap::default() }
    }

    pub fn add(
        &mut self,
        kind: Kind,
        inputs: &[NodeId],
        shape: &[usize],
        storage: Storage,
        range: Range,
    ) -> NodeId {
        self.nodes.push(Node {
            kind,
            inputs: inputs.to_vec(),
            shape: shape.into(),
            storage,
            range,
            source: self.source,
        });
        self.nodes.len() - 1
    }

    /// A node that is a value rather than lanes.
    pub fn value(&mut self, kind: Kind, inputs: &[NodeId], shape: &[usize]) -> NodeId {
        self.add(kind, inputs, shape, Storage::I32, Range::FULL)
    }

    /// Lanes of floats if `range` is `None`, else of integers that wrap to 32 bits.
    pub fn lanes(&mut self, kind: Kind, inputs: &[NodeId], shape: &[usize], range: Option<Range>) -> NodeId {
        let range = range.map(Range::wrapped);
        self.add(
            kind,
            inputs,
            shape,
            range.map_or(Storage::F32, Range::storage),
            range.unwrap_or(Range::FULL),
        )
    }

    pub fn range(&self, x: NodeId) -> Range {
        self.nodes[x].range
    }

    pub fn shape(&self, x: NodeId) -> Rc<[usize]> {
        self.nodes[x].shape.clone()
    }

    pub fn int_range(&self, x: NodeId) -> Option<Range> {
        (!self.nodes[x].is_float()).then(|| self.range(x))
    }

    fn arithmetic(&mut self, arithmetic: Arithmetic, inputs: &[NodeId], range: Option<Range>) -> NodeId {
        match range.map(Range::wrapped) {
            Some(Range(least, greatest)) if least == greatest => self.ints(inputs[0], &[least as i32]),
            _ => self.lanes(Kind::Arithmetic(arithmetic), inputs, &self.shape(inputs[0]), range),
        }
    }

    /// One lane for all channels, or one for each.
    pub fn known(&mut self, shape: &[usize], lanes: &[i32], float: bool) -> NodeId {
        let lanes = if lanes.iter().all(|&lane| lane == lanes[0]) { &lanes[..1] } else { lanes };
        let range = (!float).then(|| Range::spanning(lanes.iter().map(|&lane| lane.into())));
        self.lanes(Kind::Known(lanes.into()), &[], shape, range)
    }

    pub fn ints(&mut self, like: NodeId, lanes: &[i32]) -> NodeId {
        self.known(&self.shape(like), lanes, false)
    }

    pub fn with_ints(&mut self, op: Binary, x: NodeId, lanes: &[i32]) -> NodeId {
        let constant = self.ints(x, lanes);
        self.binary(op, x, constant)
    }

    pub fn with_floats(&mut self, op: Binary, x: NodeId, lanes: &[f32]) -> NodeId {
        let constant = self.known(&self.shape(x), bytemuck::cast_slice(lanes), true);
        self.binary(op, x, constant)
    }

    /// An integer constant ends up on the right, and is added rather than subtracted.
    pub fn binary(&mut self, op: Binary, a: NodeId, b: NodeId) -> NodeId {
        use Binary::*;
        let known = |x: NodeId| self.nodes[x].known().cloned();
        match (op, known(a), known(b).as_deref()) {
            (Add, Some(left), Some(right)) => self.ints(a, &zip_lanes(&left, right, i32::wrapping_add)),
            (Add | Multiply | Min | Max, Some(_), None) => self.binary(op, b, a),
            (Subtract, _, Some(right)) => self.with_ints(Add, a, &zip_lanes(&[0], right, i32::wrapping_sub)),
            (Add, _, Some([0])) | (Multiply | Divide, _, Some([1])) => a,
            (Min, _, Some(&[greatest])) => self.clamp(a, Range(Range::FULL.0, greatest.into())),
            (Max, _, Some(&[least])) => self.clamp(a, Range(least.into(), Range::FULL.1)),
            (Divide, ..) if self.divides_in_floats(a, b) => {
                let floats = [a, b].map(|x| self.unary(Unary::ToFloat, x));
                let quotient = self.binary(FloatDivide, floats[0], floats[1]);
                let (Range(least, greatest), Range(divisor, _)) = (self.range(a).with(0), self.range(b));
                self.truncate(quotient, Range(least / divisor, greatest / divisor))
            }
            _ => self.arithmetic(
                Arithmetic::Binary(op),
                &[a, b],
                binary_range(op, self.range(a), self.range(b)),
            ),
        }
    }

    /// A quotient that is not whole misses the next integer by more than one part in the dividend.
    fn divides_in_floats(&self, a: NodeId, b: NodeId) -> bool {
        const EXACT: i64 = 1 << f32::MANTISSA_DIGITS;
        self.range(a).magnitude() < EXACT && self.range(b).is_within(Range(1, EXACT))
    }

    /// Any but `Unary::ToInt`, for which there is `truncate`.
    pub fn unary(&mut self, op: Unary, x: NodeId) -> NodeId {
        let Range(least, greatest) = self.range(x);
        match (op, self.nodes[x].known()) {
            (Unary::ShiftRight(0), _) => x,
            (Unary::ShiftRight(bits), _) => {
                self.arithmetic(Arithmetic::Unary(op), &[x], Some(Range(least >> bits, greatest >> bits)))
            }
            (Unary::ToFloat, Some(lanes)) => {
                let floats: Vec<_> = lanes.iter().map(|&lane| (lane as f32).to_bits() as i32).collect();
                self.known(&self.shape(x), &floats, true)
            }
            _ => self.arithmetic(Arithmetic::Unary(op), &[x], None),
        }
    }

    /// Floats to integers, which the caller knows to be in `range`.
    pub fn truncate(&mut self, x: NodeId, range: Range) -> NodeId {
        self.arithmetic(Arithmetic::Unary(Unary::ToInt), &[x], Some(range))
    }

    pub fn clamp(&mut self, x: NodeId, bounds: Range) -> NodeId {
        if self.range(x).is_within(bounds) {
            return x;
        }
        let range = self.range(x).clamped(bounds);
        self.arithmetic(Arithmetic::Clamp(range), &[x], Some(range))
    }

    pub fn clamp_floats(&mut self, x: NodeId, least: f32, greatest: f32) -> NodeId {
        let capped = self.with_floats(Binary::FloatMin, x, &[greatest]);
        self.with_floats(Binary::FloatMax, capped, &[least])
    }

    pub fn scale(&mut self, x: NodeId, factors: &[Factor]) -> NodeId {
        let factors =
            if factors.iter().all(|factor| *factor == factors[0]) { &factors[..1] } else { factors };
        let Range(least, greatest) = self.range(x);
        let ends =
            factors.iter().flat_map(|factor| [factor.apply(least as i32), factor.apply(greatest as i32)]);
        self.arithmetic(Arithmetic::Scale(factors.into()), &[x], Some(Range::spanning(ends)))
    }

    pub fn look_up(&mut self, x: NodeId, table: [i16; 256]) -> NodeId {
        let range = Range::spanning(table.map(i64::from));
        self.arithmetic(Arithmetic::LookUp(table.into()), &[x], Some(range))
    }

    /// What is left of `x` once stored in `dtype`, which is at most 32 bits wide.
    pub fn wrap(&mut self, x: NodeId, dtype: DType) -> NodeId {
        let range = Range::of(dtype);
        if self.range(x).is_within(range) {
            return x;
        }
        let raised = self.with_ints(Binary::Add, x, &[-range.0 as i32]);
        let masked = self.with_ints(Binary::And, raised, &[(range.1 - range.0) as i32]);
        self.with_ints(Binary::Add, masked, &[range.0 as i32])
    }

    /// `x` in memory without a border, as copies and exports read it.
    pub fn stored(&mut self, x: NodeId, storage: Storage) -> NodeId {
        let node = &self.nodes[x];
        if node.storage == storage && matches!(node.kind, Kind::Import | Kind::Assemble(..)) {
            return x;
        }
        if let Some(&stored) = self.stores.get(&(x, storage)) {
            return stored;
        }
        let stored =
            self.add(Kind::Arithmetic(Arithmetic::Store), &[x], &self.shape(x), storage, self.range(x));
        self.stores.insert((x, storage), stored);
        stored
    }

    /// `x` in memory as layers read it, where it may need a border.
    pub fn for_layer(&mut self, x: NodeId, storage: Storage, bordered: bool) -> NodeId {
        let node = &self.nodes[x];
        let is_computed = node.is_layer() || node.arithmetic().is_some();
        if node.storage == storage && (is_computed || !bordered && !node.is_operand()) {
            return x;
        }
        self.add(Kind::Arithmetic(Arithmetic::Copy), &[x], &self.shape(x), storage, self.range(x))
    }

    /// A tensor of `shape` that has each part at its start, with `steps` between its elements.
    pub fn assemble(
        &mut self,
        shape: &[usize],
        steps: &[usize],
        parts: &[(NodeId, usize)],
        background: Option<i32>,
    ) -> NodeId {
        let ends = parts.iter().map(|&(part, _)| self.range(part)).flat_map(|range| [range.0, range.1]);
        let range = Range::spanning(ends.chain(background.map(i64::from)));
        let storage = if self.nodes[parts[0].0].is_float() { Storage::F32 } else { range.storage() };
        let (mut inputs, mut transfers) = (Vec::new(), Vec::new());
        for &(part, start) in parts {
            let own = self.shape(part);
            let axis = |((&count, from), &to)| Axis { count, from, to };
            let axes: Vec<_> = own.iter().zip(strides(&own)).zip(steps).map(axis).collect();
            transfers.push(Transfer::new(&axes, [0, start], storage.size()));
            inputs.push(self.stored(part, storage));
        }
        self.add(Kind::Assemble(transfers, background), &inputs, shape, storage, range)
    }

    /// Reads `x` from `start` on with a step for each of `counts`, into a tensor of `shape`.
    pub fn gather(
        &mut self,
        x: NodeId,
        counts: &[usize],
        steps: &[usize],
        start: usize,
        shape: &[usize],
    ) -> NodeId {
        if let Some(lane) = self.nodes[x].uniform() {
            return self.known(shape, &[lane], self.nodes[x].is_float());
        }
        let (storage, range) = (self.nodes[x].storage, self.range(x));
        let (stored, transfer) =
            (self.stored(x, storage), Transfer::gather(counts, steps, start, storage.size()));
        self.add(Kind::Assemble(vec![transfer], None), &[stored], shape, storage, range)
    }
}

/// `None` for floats.
fn binary_range(op: Binary, a: Range, b: Range) -> Option<Range> {
    Some(match op {
        Binary::Add => a.plus(b),
        Binary::Subtract => a.plus(b.negated()),
        Binary::Multiply => Range::spanning([a.0 * b.0, a.0 * b.1, a.1 * b.0, a.1 * b.1]),
        Binary::Divide => Range(-a.magnitude(), a.magnitude()),
        Binary::Min => Range(a.0.min(b.0), a.1.min(b.1)),
        Binary::Max => Range(a.0.max(b.0), a.1.max(b.1)),
        Binary::And if b.0 >= 0 => Range(0, b.1),
        Binary::And => Range::FULL,
        _ => return None,
    })
}
