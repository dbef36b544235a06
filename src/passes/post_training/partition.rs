//! QuantizePartition. A region starts at a convolution and runs through the cheap operators after it. Where it
//! ends, a boundary (`cast_hint`, then `stop_fusion`) makes the wide accumulator narrow before it is stored.

use std::rc::Rc;

use super::{Kind, options};
use crate::diagnostic::Result;
use crate::ir::{ExprId, IdSet, Module, OpCall, attrs};
use crate::passes::Settings;
use crate::passes::fold_scale::foldable_scales;
use crate::rewrite::{
    Builder, Carried, Fix, Flow, Forward, Remark, map_functions, rewrite_forward, with_args,
};
use crate::tensor::DType;

pub fn run(b: &mut Builder, module: &Module, settings: &Settings) -> Result<Module> {
    let dtype = options::dtype(settings, Kind::Input)?;
    let join_constant_multiply = settings.flag("join_constant_multiply");
    map_functions(b, module, &mut |b, root| {
        let foldable = foldable_scales(b, root);
        rewrite_forward(b, root, &mut Partition { dtype, join_constant_multiply, foldable })
    })
}

struct Partition {
    dtype: DType,
    join_constant_multiply: bool,
    foldable: IdSet,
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
