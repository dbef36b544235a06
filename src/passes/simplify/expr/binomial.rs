//! Factors `a x² + b x y + c y²` as `a (x + p y) (x + q y)`.

use Shape::{Coefficient, Either, Product, Sum, Variable};

use crate::diagnostic::Result;
use crate::ir::{ExprId, OpCall};
use crate::rewrite::Builder;
use crate::rewrite::rules::{Match, Outcome, Rule, known_constant, missed};

pub const FACTOR: Rule = Rule {
    name: "factor binomial",
    applied: "Factored a*x*x + b*x*y + c*y*y, which takes fewer multiplications.",
    ops: &["add"],
    find: |b, call| Terms::read(b, call).map(|terms| Match { inner: terms.calls, operands: Vec::new() }),
    apply: factor,
};

/// The form of an expression. A variable or coefficient is named by its slot in `Terms`.
enum Shape {
    Variable(usize),
    Coefficient(usize),
    Sum(&'static Shape, &'static Shape),
    Product(&'static Shape, &'static Shape),
    Either(&'static [Shape]),
}

const X: &Shape = &Variable(0);
const Y: &Shape = &Variable(1);
const A: &Shape = &Coefficient(2);
const B: &Shape = &Coefficient(3);
const C: &Shape = &Coefficient(4);
const XX: &Shape = &Either(&[Product(A, &Product(X, X)), Product(X, &Product(A, X)), Product(X, X)]);
const YY: &Shape = &Either(&[Product(C, &Product(Y, Y)), Product(Y, &Product(C, Y)), Product(Y, Y)]);
const XY: &Shape = &Either(&[
    Product(B, &Product(X, Y)),
    Product(X, &Product(B, Y)),
    Product(Y, &Product(B, X)),
    Product(X, Y),
]);
const BINOMIAL: &Shape = &Either(&[Sum(&Sum(XY, XX), YY), Sum(&Sum(XY, YY), XX), Sum(&Sum(XX, YY), XY)]);

#[derive(Default)]
struct Terms {
    slots: [Option<ExprId>; 5],
    calls: Vec<OpCall>,
}

impl Terms {
    fn read(b: &Builder, call: &OpCall) -> Option<Terms> {
        let mut terms = Terms::default();
        terms.fits(b, BINOMIAL, call.id).then(|| {
            terms.calls.retain(|inner| inner.id != call.id);
            terms
        })
    }

    /// As in TVM, a part that fits keeps its bindings, even if others would let the rest fit too.
    fn fits(&mut self, b: &Builder, shape: &Shape, id: ExprId) -> bool {
        match *shape {
            Coefficient(_) if b.as_constant(id).is_none() => false,
            Variable(slot) | Coefficient(slot) => *self.slots[slot].get_or_insert(id) == id,
            Either(shapes) => shapes.iter().any(|shape| self.fits(b, shape, id)),
            Sum(left, right) => self.fits_call(b, b.call_of(id, "add"), left, right),
            Product(left, right) => self.fits_call(b, b.call_of(id, "multiply"), left, right),
        }
    }

    fn fits_call(&mut self, b: &Builder, call: Option<OpCall>, left: &Shape, right: &Shape) -> bool {
        let Some(call) = call else { return false };
        let (slots, call_count) = (self.slots, self.calls.len());
        for (first, second) in [(left, right), (right, left)] {
            if self.fits(b, first, call.args[0]) && self.fits(b, second, call.args[1]) {
                self.calls.push(call);
                return true;
            }
            self.slots = slots;
            self.calls.truncate(call_count);
        }
        false
    }
}

/// A missing coefficient is 1.
fn coefficient(b: &Builder, slot: Option<ExprId>) -> Option<f64> {
    slot.map_or(Some(1.0), |id| {
        known_constant(b, id).filter(|value| value.len() == 1).map(|value| value.float(0))
    })
}

/// The `p` and `q` of the factors, if they are real. Like TVM, it takes roots that are very close for one.
fn roots(a: f64, b: f64, c: f64) -> Option<[f64; 2]> {
    let discriminant = b * b - 4.0 * a * c;
    let [p, q] = [1.0, -1.0].map(|sign| (b + sign * libm::sqrt(discriminant)) / (2.0 * a));
    (p.is_finite() && q.is_finite()).then_some([p, if discriminant < 1e-4 { p } else { q }])
}

fn factor(b: &mut Builder, call: &OpCall, _: &Match) -> Result<Outcome> {
    let Some([Some(mut x), Some(mut y), coefficients @ ..]) = Terms::read(b, call).map(|terms| terms.slots)
    else {
        return Ok(Outcome::Skip);
    };
    let [Some(mut first), Some(middle), Some(mut last)] = coefficients.map(|slot| coefficient(b, slot))
    else {
        return missed("This binomial was not factored, because a coefficient is not one known number.");
    };
    if last == 1.0 && first > 1.0 {
        (x, y, first, last) = (y, x, last, first);
    }
    let dtype = b.tensor_type(call.id)?.dtype;
    let fit = |roots: &[f64; 2]| dtype.is_float() || roots.iter().all(|root| root.fract() == 0.0);
    let Some([p, q]) = roots(first, middle, last).filter(fit) else {
        return missed(format!("This binomial has no factors in {dtype}."));
    };
    let mut linear = |root| {
        let root = b.scalar(dtype, root)?;
        let scaled = b.op("multiply", &[y, root])?;
        b.op("add", &[x, scaled])
    };
    let left = linear(p)?;
    let right = if p == q { left } else { linear(q)? };
    let (scale, product) = (b.scalar(dtype, first)?, b.op("multiply", &[left, right])?);
    b.op("multiply", &[scale, product]).map(Outcome::Replace)
}
