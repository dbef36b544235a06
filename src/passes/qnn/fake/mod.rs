//! FakeQuantizationToInteger: computes in integers what a graph computes in floats between `qnn.dequantize`
//! and `qnn.quantize`.
//!
//! A region is all that a `qnn.quantize` depends on, back to the `qnn.dequantize` calls. It is converted whole
//! or not at all. With `use_qat`, single operators on dequantized tensors are then converted too, and their
//! results dequantized.

mod affine;
mod arithmetic;
mod layers;
mod region;
mod rules;
mod site;
mod survey;

use region::Region;
use survey::{DEQUANTIZE, Overlap, Survey};

use super::support::{Refusal, folding_fix};
use crate::diagnostic::{Result, error};
use crate::ir::{Expr, ExprId, IdMap, IdSet, Module, OpCall, post_order};
use crate::passes::operator_names::warn_of_unknown;
use crate::passes::simplify::divisions_to_products;
use crate::passes::{Numerics, OptionDef, OptionKind, PassDef, Settings};
use crate::rewrite::{Builder, Fix, Remark, RemarkKind, list_in_words, map_functions, transform};

pub const PASS: PassDef = PassDef::new("FakeQuantizationToInteger", run)
    .summary("Converts the float operators between `qnn.dequantize` and `qnn.quantize` to integer ones.")
    .options(&[
        OptionDef::new("hard_fail", OptionKind::Bool, "False", "Fail on a region that cannot be converted."),
        OptionDef::new(
            "use_qat",
            OptionKind::Bool,
            "False",
            "Also convert operators on dequantized tensors that no `qnn.quantize` follows.",
        ),
        OptionDef::new(
            "optional_qnn_ops",
            OptionKind::Strs,
            "[]",
            "Operators to convert although that loses accuracy; only \"nn.softmax\" is one.",
        ),
    ])
    .numerics(Numerics::Lossy);

const QUANTIZE: &str = "qnn.quantize";

/// The operators that `use_qat` tries.
const QAT_OPS: &[&str] = &[
    "broadcast_to",
    "clip",
    "expand_dims",
    "max",
    "maximum",
    "min",
    "minimum",
    "nn.avg_pool2d",
    "nn.batch_flatten",
    "nn.batch_matmul",
    "nn.bias_add",
    "nn.conv2d",
    "nn.conv2d_transpose",
    "nn.dense",
    "nn.depth_to_space",
    "nn.global_avg_pool2d",
    "nn.max_pool2d",
    "nn.pad",
    "nn.relu",
    "reshape",
    "split",
    "squeeze",
    "strided_slice",
    "transpose",
];

fn run(b: &mut Builder, module: &Module, settings: &Settings) -> Result<Module> {
    let optional = settings.strs("optional_qnn_ops");
    // TVM runs DivToMul as a prerequisite. A division that it leaves is reported if it stops a region.
    let module = divisions_to_products(b, module)?;
    b.remarks.retain(|remark| remark.kind == RemarkKind::Applied);
    warn_of_unknown(b, &module, "`optional_qnn_ops`", &optional);
    let warnings = b.remarks.iter().filter(|remark| remark.kind == RemarkKind::Warning).count();
    let mut overlap = Overlap::default();
    let result = map_functions(b, &module, &mut |b, function| {
        let mut pass = Conversion {
            hard_fail: settings.flag("hard_fail"),
            survey: Survey::new(&optional),
            originals: IdMap::default(),
            overlap: &mut overlap,
        };
        let function = pass.convert_regions(b, function)?;
        if settings.flag("use_qat") {
            return pass.convert_operators(b, function);
        }
        pass.suggest_qat(b, function);
        Ok(function)
    })?;
    if b.remarks.len() == warnings {
        b.remark(Remark::missed(
            None,
            "Nothing was converted, because no operator takes the result of a qnn.dequantize.",
        ));
    }
    Ok(result)
}

struct Conversion<'a> {
    hard_fail: bool,
    survey: Survey<'a>,
    /// For a node that was rebuilt on new operands, the node of the pass's input.
    originals: IdMap<ExprId>,
    overlap: &'a mut Overlap,
}

impl Conversion<'_> {
    fn original(&self, id: ExprId) -> ExprId {
        self.originals.get(&id).copied().unwrap_or(id)
    }

    fn convert_regions(&mut self, b: &mut Builder, function: ExprId) -> Result<ExprId> {
        transform(b, function, "region", &mut |b, old, new, _| {
            self.originals.insert(new, old);
            b.call_of(new, QUANTIZE).map_or(Ok(new), |quantize| self.convert_region(b, &quantize))
        })
    }

    fn convert_region(&mut self, b: &mut Builder, quantize: &OpCall) -> Result<ExprId> {
        const KEPT: &str = "The region stays in floats";
        let input = quantize.args[0];
        let sources = self.survey.sources(b, input);
        let outcome = match (sources.float_input, sources.dequantize) {
            // This is where the graph first quantizes something.
            (_, None) if sources.float_input.is_some() || b[input].is_atom() => return Ok(quantize.id),
            (Some((variable, user)), _) => {
                let (user_name, variable) = (b.describe(user), b.describe(variable));
                let reason =
                    format!("{user_name} takes {variable}, which does not come from a qnn.dequantize");
                b.remark(Remark::missed(self.original(user), format!("{KEPT}, because {reason}.")));
                return Ok(quantize.id);
            }
            _ => match sources.unsupported {
                Some(node) => Err((node, self.survey.explain(b, node))),
                None => {
                    self.overlap.add_region(b, input)?;
                    Region::convert_quantized(b, quantize)
                }
            },
        };
        self.settle(b, quantize.id, KEPT, outcome)
    }

    fn convert_operators(&mut self, b: &mut Builder, function: ExprId) -> Result<ExprId> {
        let mut dequantized_tuples = IdSet::default();
        transform(b, function, "use_qat", &mut |b, old, new, _| {
            self.originals.insert(new, self.original(old));
            if let Expr::Field { tuple, index } = b[new]
                && dequantized_tuples.contains(&tuple)
            {
                return Ok(b[tuple].children()[index]);
            }
            let Some(call) = b.op_call(new).filter(|call| call.op.is_any(QAT_OPS)) else { return Ok(new) };
            let converted = self.convert_operator(b, &call)?;
            if matches!(b[converted], Expr::Tuple(_)) {
                dequantized_tuples.insert(converted);
            }
            Ok(converted)
        })
    }

    fn convert_operator(&mut self, b: &mut Builder, call: &OpCall) -> Result<ExprId> {
        let kept = format!("`use_qat` leaves {} in floats", call.op);
        let sources = self.survey.sources(b, call.id);
        let computed = call.args.iter().find_map(|&arg| self.survey.sources(b, arg).float_call);
        let outcome = match (sources.float_input, computed) {
            (Some((variable, user)), _) => {
                if user == call.id && sources.dequantize.is_some() {
                    let reason = format!("{} does not come from a qnn.dequantize", b.describe(variable));
                    b.remark(Remark::missed(self.original(call.id), format!("{kept}, because {reason}.")));
                }
                return Ok(call.id);
            }
            // It computes in integers already, though TVM fails on it too if it is told to.
            (None, Some(_)) if !self.hard_fail && !b.tensor_type(call.args[0])?.dtype.is_float() => {
                return Ok(call.id);
            }
            (None, Some(operand)) => {
                let reason =
                    format!("it takes the result of {}, not of a qnn.dequantize", b.describe(operand));
                Err((call.id, Refusal::new(reason).with_fix(folding_fix(b, operand))))
            }
            (None, None) if sources.dequantize.is_none() => return Ok(call.id),
            (None, None) => Region::convert_operator(b, call),
        };
        self.settle(b, call.id, &kept, outcome)
    }

    /// Reports how the conversion of `root` went, and gives what stands for `root` from now on.
    fn settle(&self, b: &mut Builder, root: ExprId, kept: &str, outcome: region::Outcome) -> Result<ExprId> {
        match outcome {
            Ok(region) => {
                let message = match region.operators.as_slice() {
                    [] => "Joined qnn.dequantize and qnn.quantize into one step in integers.".to_string(),
                    operators => format!("Converted {} to integers.", list_in_words(operators)),
                };
                b.remark(Remark::applied(self.original(root), message));
                for (node, note) in region.miscompiles {
                    b.remark(Remark::miscompile(self.original(node), note));
                }
                Ok(region.result)
            }
            Err((node, refusal)) if self.hard_fail => {
                Err(error!("{kept}, because {}, and `hard_fail` is set", refusal.reason).at(b.span(node)))
            }
            Err((node, refusal)) => {
                let message = format!("{kept}, because {}.", refusal.reason);
                b.remark(Remark::missed(self.original(node), message).with_fix(refusal.fix));
                Ok(root)
            }
        }
    }

    /// Remarks on each operator that is left on dequantized tensors, unless the remark on its region says it all.
    fn suggest_qat(&mut self, b: &mut Builder, function: ExprId) {
        let nodes = post_order(b, &[function]);
        let mut in_region = IdSet::default();
        for &node in nodes.iter().rev() {
            if b.call_of(node, QUANTIZE).is_some()
                || (in_region.contains(&node) && b.call_of(node, DEQUANTIZE).is_none())
            {
                in_region.extend(b[node].children());
            }
        }
        for node in nodes {
            let Some(call) = b.op_call(node).filter(|call| call.op != QUANTIZE) else { continue };
            if !call.args.iter().any(|&arg| b.call_of(arg, DEQUANTIZE).is_some()) {
                continue;
            }
            let is_ready =
                |&arg: &ExprId| b.call_of(arg, DEQUANTIZE).is_some() || b.as_constant(arg).is_some();
            let would_convert = call.op.is_any(QAT_OPS)
                && call.args.iter().all(is_ready)
                && Region::convert_operator(b, &call).is_ok();
            let message = match (in_region.contains(&node), would_convert) {
                (false, _) => format!("{} stays in floats, because no qnn.quantize follows it.", call.op),
                (true, true) => {
                    format!("{} stays in floats with its region, but could be converted alone.", call.op)
                }
                (true, false) => continue,
            };
            let fix = would_convert.then(|| Fix::set_option("Set use_qat", "use_qat", true));
            b.remark(Remark::missed(self.original(node), message).with_fix(fix));
        }
    }
}
