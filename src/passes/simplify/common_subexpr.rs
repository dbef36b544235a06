//! EliminateCommonSubexpr: computes equal operator calls once.

use rustc_hash::{FxHashMap, FxHashSet};

use super::purity::is_stateful;
use crate::diagnostic::Result;
use crate::ir::{Attrs, Expr, ExprId, IdMap, Module, OpCall};
use crate::passes::operator_names::warn_of_unknown;
use crate::passes::python::spell;
use crate::passes::{OptionDef, OptionKind, PassDef, PythonStep, Settings};
use crate::rewrite::rules::known_constant;
use crate::rewrite::{Builder, Remark, map_functions, transform};
use crate::tensor::Tensor;

pub const PASS: PassDef = PassDef::new("EliminateCommonSubexpr", run)
    .summary("Computes once each operator call that is repeated with the same operands and attributes.")
    .python(with_fskip_as_function)
    .options(&[OptionDef::new(
        "fskip",
        OptionKind::Strs,
        "None",
        "Operators to leave alone; in TVM this is a function.",
    )]);

fn with_fskip_as_function(mut step: PythonStep) -> Result<PythonStep> {
    let Some(ops) = step.take_changed("fskip") else { return Ok(step) };
    Ok(step.argument(format!(
        "fskip=lambda expr: isinstance(expr, relay.Call) and expr.op.name in {}",
        spell(&ops)
    )))
}

fn run(b: &mut Builder, module: &Module, settings: &Settings) -> Result<Module> {
    warn_of_unknown(b, module, "`fskip`", &settings.strs("fskip"));
    map_functions(b, module, &mut |b, function| {
        let mut seen = Seen { skipped: settings.strs("fskip"), ..Seen::default() };
        transform(b, function, "reuse", &mut |b, old, new, _| {
            let first = match (&b[new], b.op_call(new)) {
                (&Expr::Field { tuple, index }, _) => *seen.fields.entry((tuple, index)).or_insert(new),
                (_, Some(call)) => seen.first_call_like(b, old, &call),
                _ => new,
            };
            if first != new {
                b.remark(Remark::applied(old, format!("Reused an earlier result for {}.", b.describe(new))));
            }
            Ok(first)
        })
    })
}

#[derive(PartialEq, Eq, Hash)]
enum Operand {
    Node(ExprId),
    Tuple(Vec<ExprId>),
}

type Signature = (&'static str, Attrs, Vec<Operand>);

#[derive(Default)]
struct Seen<'a> {
    skipped: Vec<&'a str>,
    calls: FxHashMap<Signature, ExprId>,
    /// Signatures with all equal constants taken for one, to explain the calls that look equal and stay.
    look_alikes: FxHashSet<Signature>,
    fields: FxHashMap<(ExprId, usize), ExprId>,
    constants: FxHashMap<Tensor, ExprId>,
    /// Remembers `constants` by node, so that a large constant is hashed once.
    first_equal: IdMap<ExprId>,
}

impl Seen<'_> {
    fn first_call_like(&mut self, b: &mut Builder, old: ExprId, call: &OpCall) -> ExprId {
        let (exact, loose) = (self.signature(b, call, 0), self.signature(b, call, usize::MAX));
        let first = *self.calls.entry(exact).or_insert(call.id);
        if self.look_alikes.insert(loose) {
            return call.id;
        }
        let reason = match call.op.name {
            op if self.skipped.contains(&op) => "`fskip` names it",
            op if is_stateful(op) => "TVM counts it as stateful",
            _ if call.args.is_empty() => "TVM does not merge calls without arguments",
            _ if first == call.id => {
                "its constants are equal but separate, and TVM compares only scalars by value"
            }
            _ => return first,
        };
        b.remark(Remark::missed(
            old,
            format!("This {} repeats an earlier one, but stays: {reason}.", call.op),
        ));
        call.id
    }

    /// Constants up to `most_rank` count by their value.
    fn signature(&mut self, b: &Builder, call: &OpCall, most_rank: usize) -> Signature {
        let mut representative =
            |&id: &ExprId| match known_constant(b, id).filter(|value| value.rank() <= most_rank) {
                Some(value) => *self
                    .first_equal
                    .entry(id)
                    .or_insert_with(|| *self.constants.entry(value.clone()).or_insert(id)),
                None => id,
            };
        let operand = |arg: &ExprId| match &b[*arg] {
            Expr::Tuple(fields) => Operand::Tuple(fields.iter().map(&mut representative).collect()),
            _ => Operand::Node(representative(arg)),
        };
        (call.op.name, call.attrs.clone(), call.args.iter().map(operand).collect())
    }
}
