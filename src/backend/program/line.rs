//! Chains of scaling and shifting on 8-bit values. With so few inputs, a multiplication in 32 bits that gives
//! the same result for each of them can simply be searched for.

use super::compiler::Compiler;
use crate::backend::graph::{Arithmetic, Node, NodeId, Range};
use crate::backend::kernels::lanes::{Binary, Unary};
use crate::backend::kernels::requantize::{Factor, Line};

/// The widest range of inputs that is tried in full.
const INPUTS: i64 = 512;

#[derive(Clone, Copy)]
enum Link {
    Add(i32),
    Multiply(i32),
    ShiftRight(u32),
    Scale(Factor),
}

impl Link {
    fn apply(self, x: i32) -> i32 {
        match self {
            Link::Add(addend) => x.wrapping_add(addend),
            Link::Multiply(factor) => x.wrapping_mul(factor),
            Link::ShiftRight(bits) => x >> bits,
            Link::Scale(factor) => factor.apply(x) as i32,
        }
    }

    fn slope(self) -> f64 {
        match self {
            Link::Add(_) => 1.0,
            Link::Multiply(factor) => factor.into(),
            Link::ShiftRight(bits) => 1.0 / f64::from(1u32 << bits),
            Link::Scale(factor) => factor.real(),
        }
    }
}

impl Compiler<'_> {
    fn link(&self, node: &Node) -> Option<Link> {
        let constant = || self.nodes[node.inputs[1]].uniform();
        Some(match *node.arithmetic()? {
            Arithmetic::Binary(Binary::Add) => Link::Add(constant()?),
            Arithmetic::Binary(Binary::Multiply) => Link::Multiply(constant()?),
            Arithmetic::Unary(Unary::ShiftRight(bits)) => Link::ShiftRight(bits),
            Arithmetic::Scale(ref factors) if factors.len() == 1 => Link::Scale(factors[0]),
            _ => return None,
        })
    }

    /// The earliest node of a small range that `node` is a line of.
    pub(super) fn line(&self, node: &Node) -> Option<(NodeId, Line)> {
        let (mut links, mut base, mut next) = (Vec::new(), None, Some(node));
        while let Some(node) = next
            && let Some(link) = self.link(node)
        {
            links.push(link);
            let (x, range) = (node.inputs[0], self.nodes[node.inputs[0]].range);
            if range.is_within(Range::I16) && range.1 - range.0 <= INPUTS {
                base = Some((x, links.len()));
            }
            next = self.inner(x);
        }
        let (base, length) = base?;
        Some((base, fit(&links[..length], self.nodes[base].range)?))
    }

    /// Like `line`, for an operand that may be out of reach, or need no arithmetic at all.
    pub(super) fn line_to(&self, id: NodeId) -> Option<(NodeId, Line)> {
        let unchanged = (id, Line { slope: 1, offset: 0, shift: 0 });
        let line = self.inner(id).and_then(|node| self.line(node));
        line.or(self.nodes[id].range.is_within(Range::I16).then_some(unchanged))
    }
}

/// `links` run from the result back to the input.
fn fit(links: &[Link], Range(least, greatest): Range) -> Option<Line> {
    let apply = |x: i64| i64::from(links.iter().rev().fold(x as i32, |x, link| link.apply(x)));
    let results: Vec<i64> = (least..=greatest).map(apply).collect();
    let bits = 64 - (Range::spanning(results.iter().copied()).magnitude() + 1).leading_zeros();
    let shift = 31u32.saturating_sub(bits);
    let ideal = links.iter().map(|link| link.slope()).product::<f64>() * f64::from(1u32 << shift);
    // A slightly steeper line rounds halves away from zero.
    [0.0, 1.0, -1.0].into_iter().find_map(|nudge| {
        let slope = i64::from((ideal.round() + nudge) as i32);
        let offsets =
            Range::spanning((least..).zip(&results).map(|(x, result)| (result << shift) - x * slope));
        (offsets.1 - offsets.0 < 1 << shift).then_some(Line {
            slope: slope as i32,
            offset: offsets.1 as i32,
            shift,
        })
    })
}
