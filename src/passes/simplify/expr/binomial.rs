//! Factors `a x² + b x y + c y²` as `a (x + p y) (x + q y)`.

use crate::diagnostic::Result;
use crate::ir::{ExprId, OpCall};
use crate::rewrite::pattern::Captures;
use crate::rewrite::rules::{Outcome, Rule, known_constant, missed};
use crate::rewrite::{Builder, Remark};
use crate::tensor::DType;

/// The first term that fits decides which operand is `x`, and that shows in the factors.
pub const FACTOR: Rule = Rule::new(
    "factor binomial",
    "xx = multiply(a @ const, multiply(x, x)) | multiply(x, multiply(a, x)) | multiply(x, x);
     yy = multiply(c @ const, multiply(y, y)) | multiply(y, multiply(c, y)) | multiply(y, y);
     xy = multiply(b @ const, multiply(x, y)) | multiply(x, multiply(b, y))
        | multiply(y, multiply(b, x)) | multiply(x, y);
     add(add(xy, xx), yy) | add(add(xy, yy), xx) | add(add(xx, yy), xy)",
    factor,
)
.applied("Factored a*x*x + b*x*y + c*y*y, which takes fewer multiplications.");

/// TVM makes a square of a binomial whose discriminant is below this.
const NEARLY_SQUARE: f64 = 1e-4;

/// One variable, and the coefficient of its square.
#[derive(Clone, Copy)]
struct Square {
    of: ExprId,
    times: f64,
}

struct Binomial {
    /// Its variable stands alone in each factor, and its coefficient before both.
    leading: Square,
    trailing: Square,
    mixed: f64,
}

impl Binomial {
    /// `None` unless each coefficient is one known number, or is left out and so 1.
    fn read(b: &Builder, found: &Captures) -> Option<Binomial> {
        let number = |name| match found.get(name) {
            Some(id) => known_constant(b, id).filter(|value| value.len() == 1).map(|value| value.float(0)),
            None => Some(1.0),
        };
        let square = |of, times| Some(Square { of: found.get(of)?, times: number(times)? });
        let (x, y) = (square("x", "a")?, square("y", "c")?);
        // A leading 1 saves a multiplication, and keeps whole roots whole.
        let (leading, trailing) = if y.times == 1.0 && x.times > 1.0 { (y, x) } else { (x, y) };
        Some(Binomial { leading, trailing, mixed: number("b")? })
    }

    fn discriminant(&self) -> f64 {
        self.mixed * self.mixed - 4.0 * self.leading.times * self.trailing.times
    }

    /// `p` and `q`, if `dtype` can hold them.
    fn roots(&self, dtype: DType) -> Option<[f64; 2]> {
        let spread = libm::sqrt(self.discriminant());
        let roots = [self.mixed + spread, self.mixed - spread].map(|sum| sum / (2.0 * self.leading.times));
        roots
            .iter()
            .all(|root| root.is_finite() && (dtype.is_float() || root.fract() == 0.0))
            .then_some(roots)
    }

    /// `x + root * y`
    fn linear(&self, b: &mut Builder, dtype: DType, root: f64) -> Result<ExprId> {
        let root = b.scalar(dtype, root)?;
        let scaled = b.op("multiply", &[self.trailing.of, root])?;
        b.op("add", &[self.leading.of, scaled])
    }
}

fn factor(b: &mut Builder, call: &OpCall, found: &Captures) -> Result<Outcome> {
    let dtype = b.tensor_type(call.id)?.dtype;
    if !matches!(dtype, DType::Int32 | DType::Float32 | DType::Float64) {
        return missed(format!("This {dtype} binomial stays: TVM factors only int32, float32 and float64."));
    }
    let Some(binomial) = Binomial::read(b, found) else {
        return missed("This binomial was not factored, because a coefficient is not one known number.");
    };
    let Some([p, q]) = binomial.roots(dtype) else {
        return missed(format!("This binomial has no factors in {dtype}."));
    };
    let is_square = binomial.discriminant() < NEARLY_SQUARE;
    if is_square && p != q {
        let message = format!(
            "The roots {} and {} of this binomial are taken for equal, as in TVM, which changes the results.",
            p as f32, q as f32
        );
        b.remark(Remark::miscompile(call.id, message));
    }
    let first = binomial.linear(b, dtype, p)?;
    let second = if is_square { first } else { binomial.linear(b, dtype, q)? };
    let (scale, product) = (b.scalar(dtype, binomial.leading.times)?, b.op("multiply", &[first, second])?);
    b.op("multiply", &[scale, product]).map(Outcome::Replace)
}
