//! QuantizePartition. A region starts at a convolution and runs through the cheap operators after it. Where it
//! ends, a boundary (`cast_hint`, then `stop_fusion`) makes the wide accumulator narrow before it is stored.

use std::rc::Rc;

use super::options;
use super::simulated::Kind;
use crate::diagnostic::Result;
use crate::ir::{ExprId, IdSet, Module, OpCall, attrs, post_order};
use crate::passes::Settings;
use crate::passes::fold_scale::foldable_scales;
use crate::rewrite::{
    Builder, Carried, Fix, Flow, Forward, Remark, map_functions, rewrite_forward, transform, with_args,
};
use crate::tensor::DType;

pub fn run(b: &mut Builder, module: &Module, settings: &Settings) -> Result<Module> {
    let dtype = options::dtype(settings, Kind::Input)?;
    let join_constant_multiply = settings.flag("join_constant_multiply");
    map_functions(b, module, &mut |b, root| {
        let root = if join_constant_multiply { rejoin_multiplies(b, root)? } else { root };
        let foldable = foldable_scales(b, root);
        let mut partition = Partition { dtype, join_constant_multiply, foldable, doubled: Vec::new() };
        let result = rewrite_forward(b, root, &mut partition)?;
        warn_of_doubling(b, root, &partition.doubled);
        Ok(result)
    })
}

/// The value behind the boundary that ends at `id`, if one does.
fn behind_boundary(b: &Builder, id: ExprId) -> Option<ExprId> {
    let barrier = b.call_of(id, "annotation.stop_fusion")?;
    Some(b.call_of(barrier.args[0], "annotation.cast_hint")?.args[0])
}

/// For a multiply of a constant and a boundary, its operands without that boundary.
fn operands_if_joined(b: &Builder, id: ExprId) -> Option<[ExprId; 2]> {
    let [left, right] = b.call_of(id, "multiply")?.args[..] else { return None };
    match (b.as_constant(left), b.as_constant(right)) {
        (_, Some(_)) => Some([behind_boundary(b, left)?, right]),
        (Some(_), _) => Some([left, behind_boundary(b, right)?]),
        _ => None,
    }
}

fn rejoin_multiplies(b: &mut Builder, root: ExprId) -> Result<ExprId> {
    transform(b, root, "rejoin", &mut |b, old, new, _| {
        let Some(operands) = operands_if_joined(b, new) else { return Ok(new) };
        b.remark(Remark::applied(old, "Removed the boundary that stood before this multiply by a constant."));
        Ok(b.with_children(new, &operands))
    })
}

fn warn_of_doubling(b: &mut Builder, root: ExprId, doubled: &[ExprId]) {
    let Some(&first) = doubled.first() else { return };
    let which = if doubled.len() == 1 {
        "this boundary".into()
    } else {
        format!("{} of its boundaries", doubled.len())
    };
    let message = format!(
        "The program is already partitioned. Like TVM, this pass does not notice, and doubles {which}."
    );
    let has_split_multiply = post_order(b, &[root]).into_iter().any(|id| operands_if_joined(b, id).is_some());
    let fix = Fix::set_option(
        "Remove the boundaries before constant multiplies instead",
        "join_constant_multiply",
        true,
    );
    b.remark(Remark::warning(first, message).with_fix(has_split_multiply.then_some(fix)));
}

struct Partition {
    dtype: DType,
    join_constant_multiply: bool,
    foldable: IdSet,
    /// The boundaries of an earlier partition that have got a second one.
    doubled: Vec<ExprId>,
}

/// The last value of a region that is still open.
struct Open(ExprId);

impl Forward for Partition {
    type Pending = Open;

    const RULE: &'static str = "partition";

    fn rewrite(&mut self, b: &mut Builder, call: &OpCall, args: &[Rc<Flow<Open>>]) -> Result<Carried<Open>> {
        let has_rule =
            ["nn.conv2d", "clip", "nn.relu", "nn.max_pool2d", "add", "multiply", "nn.global_avg_pool2d"];
        let is_open = |index: usize| args.get(index).is_some_and(|arg| arg.pending().is_some());
        let acts_alone = call.op.is_any(&["nn.conv2d", "nn.global_avg_pool2d"]);
        if !call.op.is_any(&has_rule) || !(acts_alone || is_open(0) || is_open(1)) {
            return Ok(Carried::Stop);
        }
        let mut operands = Vec::new();
        for arg in args {
            operands.push(match arg.pending() {
                Some(open) => open.0,
                None => self.settle(b, arg, call.id)?,
            });
        }
        let open: Vec<_> = (0..args.len()).filter(|&index| is_open(index)).collect();
        let is_constant = |index: usize| b.as_constant(operands[index]).is_some();
        // Which operands get a boundary, why, and whether the result is in an open region.
        let (closed, reason, stays_open) = match call.op.name {
            "nn.conv2d" => (open, "the next convolution takes a narrow input", true),
            "nn.global_avg_pool2d" => (vec![0], "one always precedes nn.global_avg_pool2d", false),
            "add" if is_open(0) && is_constant(1) => (vec![], "", true),
            "add" if is_constant(0) => {
                (open, "only a constant on the right of an add counts as a bias", false)
            }
            "add" => (open, "an add of two computed values takes narrow ones", is_open(0) && is_open(1)),
            "multiply" if is_constant(0) || is_constant(1) => {
                return self.constant_multiply(b, call, operands, open[0]);
            }
            "multiply" => (vec![open[0]], "a multiply takes a narrow input", true),
            _ => (vec![], "", true),
        };
        for index in closed {
            if behind_boundary(b, operands[index]).is_some() && !self.doubles(args[index].old()) {
                continue;
            }
            operands[index] = self.boundary(b, operands[index])?;
            let producer = args[index].old();
            b.remark(Remark::applied(
                producer,
                format!("A boundary follows {}: {reason}.", b.describe(producer)),
            ));
        }
        let result = with_args(b, call, &operands)?;
        Ok(if stays_open { Carried::Pending(Open(result)) } else { Carried::Plain(result) })
    }

    fn realize(&mut self, b: &mut Builder, open: &Open, user: ExprId) -> Result<ExprId> {
        if b.call_of(user, "annotation.cast_hint").is_some() {
            return if self.doubles(user) { self.boundary(b, open.0) } else { Ok(open.0) };
        }
        let reason = match b.as_function(user) {
            Some(_) => "it is the function's result".into(),
            None => format!("a region cannot go on through {}", b.describe(user)),
        };
        let message = format!("A boundary follows {}: {reason}.", b.describe(open.0));
        let remark = match b.op_call(user).map(|call| call.op.name) {
            Some("nn.bias_add") => Remark::missed(user, message).with_fix(Fix::run_first("CanonicalizeOps")),
            Some("nn.batch_norm" | "nn.dropout") => {
                Remark::missed(user, message).with_fix(Fix::run_first("SimplifyInference"))
            }
            _ => Remark::applied(open.0, message),
        };
        b.remark(remark);
        self.boundary(b, open.0)
    }
}

impl Partition {
    /// Whether the boundary `earlier` gets a second one, as it does in TVM.
    fn doubles(&mut self, earlier: ExprId) -> bool {
        self.doubled.extend((!self.join_constant_multiply).then_some(earlier));
        !self.join_constant_multiply
    }

    fn boundary(&self, b: &mut Builder, value: ExprId) -> Result<ExprId> {
        let hinted = b.call("annotation.cast_hint", &[value], attrs![dtype = self.dtype])?;
        b.op("annotation.stop_fusion", &[hinted])
    }

    /// What is left of a batch normalization, and the subject of apache/tvm#15325.
    fn constant_multiply(
        &self,
        b: &mut Builder,
        call: &OpCall,
        mut operands: Vec<ExprId>,
        open: usize,
    ) -> Result<Carried<Open>> {
        let producer = b.describe(operands[open]);
        if self.join_constant_multiply {
            b.remark(Remark::applied(
                call.id,
                format!("Kept this multiply by a constant in the region of {producer}."),
            ));
        } else {
            operands[open] = self.boundary(b, operands[open])?;
            let mut message = format!(
                "An extra boundary splits {producer} from this multiply: TVM ends the region before every multiply, \
                 even one by a constant, though it lets an add of a constant stay."
            );
            if self.foldable.contains(&call.id) {
                message += " FoldScaleAxis would have removed the multiply by folding it into the weights, but \
                            relay.quantize runs it only at opt_level 3.";
            }
            let fix =
                Fix::set_option("Keep constant multiplies in the region", "join_constant_multiply", true);
            b.remark(Remark::missed(call.id, message).with_fix(fix));
        }
        Ok(Carried::Pending(Open(with_args(b, call, &operands)?)))
    }
}
