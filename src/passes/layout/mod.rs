//! ConvertLayout: gives chosen operators another layout, and lets it flow on through those that can follow.

mod broadcast;
mod change;
mod desired;
mod follow;
mod slicing;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use self::desired::Desired;
use crate::diagnostic::{Result, ensure};
use crate::ir::{Dim, Expr, ExprId, Module, OpCall, TensorType, Type, attrs};
use crate::ops::{Layout, Op};
use crate::passes::operator_names::warn_of_unknown;
use crate::passes::spell_out::canonicalize_ops;
use crate::passes::{Numerics, OptionDef, OptionKind, PassDef, Settings};
use crate::rewrite::vectors::before_reshaping;
use crate::rewrite::{Builder, Carried, Flow, Forward, Remark, map_functions, rewrite_forward};
use change::{Change, Placement};
use follow::behaviour_of;

pub const PASS: PassDef = PassDef::new("ConvertLayout", run)
    .summary("Moves chosen operators to other layouts, with as few `layout_transform`s as the rest allow.")
    .python(|step| {
        let config = |layers: &str| format!("relay.transform.LayoutConfig(skip_layers={layers})");
        Ok(step.required("desired_layouts").in_scope("skip_layers", config))
    })
    .numerics(Numerics::Rounds)
    .options(&[
        OptionDef::new(
            "desired_layouts",
            OptionKind::Structured,
            r#"{"nn.conv2d": ["NHWC", "default"]}"#,
            "For each operator, the layout of its data and then of its kernel, which may be \"default\".",
        ),
        OptionDef::new(
            "skip_layers",
            OptionKind::Ints,
            "[]",
            "TVM's `LayoutConfig`: the calls of `nn.conv2d` to leave as they are, counted from 0.",
        ),
    ]);

fn run(b: &mut Builder, module: &Module, settings: &Settings) -> Result<Module> {
    let desired = Desired::read(settings)?;
    warn_of_unknown(b, module, "`desired_layouts`", &desired.listed());
    let module = canonicalize_ops(b, module)?;
    let mut pass = Convert { desired, transforms: FxHashMap::default(), first_new: b.node_count() };
    let converted = map_functions(b, &module, &mut |b, root| rewrite_forward(b, root, &mut pass))?;
    b.remarks.extend(pass.desired.unused_entries());
    Ok(converted)
}

struct Convert {
    desired: Desired,
    transforms: FxHashMap<(ExprId, Layout, Layout), ExprId>,
    /// The index of the first node that this pass made.
    first_new: usize,
}

/// A tensor that had the layout `old` and is now computed in `new`, which may be the same.
struct Moved {
    value: ExprId,
    old: Layout,
    new: Layout,
}

type Operand = Rc<Flow<Moved>>;

impl Forward for Convert {
    type Pending = Moved;

    const RULE: &'static str = "convert-layout";

    fn rewrite(&mut self, b: &mut Builder, call: &OpCall, args: &[Operand]) -> Result<Carried<Moved>> {
        let Some(behaviour) = behaviour_of(call.op) else { return Ok(Carried::Stop) };
        let operands = args[0].fields().unwrap_or(args);
        let Ok(types) = operands.iter().map(|operand| operand_type(b, operand)).collect::<Result<Vec<_>>>()
        else {
            return Ok(Carried::Stop);
        };
        let known: Vec<_> =
            operands.iter().map(|operand| operand.pending().map(|moved| &moved.old)).collect();
        let Some(assumed) = (behaviour.assume)(call, &known, &types) else { return Ok(Carried::Stop) };
        let Some(before) = (behaviour.follow)(&Change { call, types: &types, old: &assumed, new: &assumed })
        else {
            return Ok(Carried::Stop);
        };

        let arriving = |pick: fn(&Moved) -> &Layout| -> Vec<Layout> {
            operands
                .iter()
                .zip(&assumed)
                .map(|(operand, own)| operand.pending().map_or(own, pick).clone())
                .collect()
        };
        let (old, new) = (arriving(|moved| &moved.old), arriving(|moved| &moved.new));
        let converted = self.desired.apply(b, call)?;
        let Some(after) =
            (behaviour.follow)(&Change { call: &converted, types: &types, old: &old, new: &new })
        else {
            return Ok(Carried::Stop);
        };

        // TVM builds the call regardless, and fails later if a size does not fit.
        let earlier = b.remarks.len();
        let plan = Plan { op: converted.op, assumed, output: before.output, after };
        self.build(b, call, args, &plan).or_else(|cause| {
            b.remarks.truncate(earlier);
            if plan.assumed != plan.after.inputs {
                let message = format!("{} cannot move to {}: {cause}.", call.op, plan.after.inputs[0]);
                b.remark(Remark::missed(call.id, message));
            }
            Ok(Carried::Stop)
        })
    }

    fn realize(&mut self, b: &mut Builder, moved: &Moved, user: ExprId) -> Result<ExprId> {
        self.report_return(b, moved, user);
        self.transform(b, moved.value, &moved.new, &moved.old)
    }
}

/// How a call changes.
struct Plan {
    op: Op,
    /// The layouts that it took and gave.
    assumed: Vec<Layout>,
    output: Layout,
    after: Placement,
}

/// The type that an operand had in the input.
fn operand_type(b: &Builder, operand: &Operand) -> Result<TensorType> {
    match operand.pending() {
        Some(moved) => restored_type(b, moved),
        None => b.tensor_type(operand.old()),
    }
}

fn restored_type(b: &Builder, moved: &Moved) -> Result<TensorType> {
    let ty = b.tensor_type(moved.value)?;
    if moved.old == moved.new {
        return Ok(ty);
    }
    Ok(TensorType::new(ty.dtype, moved.new.convert_shape(&ty.shape, &moved.old)?))
}

impl Convert {
    fn build(
        &mut self,
        b: &mut Builder,
        call: &OpCall,
        args: &[Operand],
        plan: &Plan,
    ) -> Result<Carried<Moved>> {
        let fields = args[0].fields();
        let mut new_args = Vec::new();
        for (position, operand) in fields.unwrap_or(args).iter().enumerate() {
            new_args.push(match plan.assumed.get(position).zip(plan.after.inputs.get(position)) {
                Some((assumed, wanted)) => self.deliver(b, call, operand, assumed, wanted)?,
                None => self.settle(b, operand, call.id)?,
            });
        }
        if fields.is_some() {
            let is_same = matches!(&b[call.args[0]], Expr::Tuple(old) if **old == *new_args);
            new_args = vec![if is_same { call.args[0] } else { b.tuple(&new_args) }];
            new_args.extend(self.settle_all(b, &args[1..], call.id)?);
        }
        let is_same = plan.op == call.op && *call.args == *new_args && call.attrs == plan.after.attrs;
        let value = if is_same { call.id } else { b.call(plan.op, &new_args, plan.after.attrs.clone())? };
        let carried = results(b, call, value, plan)?;
        if plan.assumed != plan.after.inputs {
            report_move(b, call, plan);
        }
        Ok(carried)
    }

    /// An operand that the call took in `assumed`, now in `wanted`.
    fn deliver(
        &mut self,
        b: &mut Builder,
        call: &OpCall,
        operand: &Operand,
        assumed: &Layout,
        wanted: &Layout,
    ) -> Result<ExprId> {
        let (value, layout) = match operand.pending() {
            Some(moved) if moved.old == *assumed => (moved.value, &moved.new),
            _ => (self.settle(b, operand, call.id)?, assumed),
        };
        let delivered = self.transform(b, value, layout, wanted)?;
        match operand.pending() {
            _ if b.call_of(delivered, "layout_transform").is_none() || delivered == value => {}
            Some(moved) if moved.old != moved.new && moved.old == *wanted => {
                self.report_return(b, moved, call.id)
            }
            _ => self.report_entry(b, call, value, layout, wanted),
        }
        Ok(delivered)
    }

    /// `value` in the layout `to`, with leading axes of size 1 for those that `from` lacks.
    fn transform(&mut self, b: &mut Builder, value: ExprId, from: &Layout, to: &Layout) -> Result<ExprId> {
        if from == to {
            return Ok(value);
        }
        let key = (value, from.clone(), to.clone());
        if let Some(&known) = self.transforms.get(&key) {
            return Ok(known);
        }
        let (mut result, mut from) = (value, from.clone());
        if from.primal().rank() < to.primal().rank() {
            // TVM sees that a tensor has one element only while its node is untouched.
            if value.index() < self.first_new && Dim::product(&b.tensor_type(value)?.shape) == Dim::Known(1) {
                return Ok(value);
            }
            let missing: Vec<_> =
                to.primal().axes.into_iter().filter(|axis| !from.contains(axis.primal)).collect();
            result = b.call("expand_dims", &[value], attrs![axis = 0, num_newaxis = missing.len()])?;
            from.axes.splice(0..0, missing);
        }
        if from != *to {
            result = b.call(
                "layout_transform",
                &[result],
                attrs![src_layout = from.to_string(), dst_layout = to.to_string()],
            )?;
        }
        self.transforms.insert(key, result);
        Ok(result)
    }

    /// Explains a `layout_transform` into the layout that `call` now takes.
    fn report_entry(&self, b: &mut Builder, call: &OpCall, value: ExprId, from: &Layout, to: &Layout) {
        let value = before_reshaping(b, value);
        let name = b.describe(value);
        let head = format!("A layout_transform takes {name} from {from} to {to} for {}", call.op);
        let remark = match (&b[value], b.op_call(value)) {
            (Expr::Constant(_), _) => {
                Remark::note(call.id, format!("{head}. FoldConstant afterwards removes it."))
            }
            (Expr::Var(_), _) => Remark::note(call.id, format!("{head}: a variable keeps its layout.")),
            (_, Some(producer)) if self.desired.could_list(producer.op) => {
                let message = format!("{head}: desired_layouts does not list {name}.");
                Remark::missed(call.id, message).with_fix(self.desired.listing(producer.op, to))
            }
            _ => Remark::missed(
                call.id,
                format!("{head}: no converted operator passes the new layout on to it."),
            ),
        };
        b.remark(remark);
    }

    /// Explains a `layout_transform` back to the old layout.
    fn report_return(&self, b: &mut Builder, Moved { value, old, new }: &Moved, user: ExprId) {
        if old == new {
            return;
        }
        let head = format!("A layout_transform takes {} back from {new} to {old}", b.describe(*value));
        let name = b.describe(user);
        let remark = match b.op_call(user) {
            None if b.as_function(user).is_some() => {
                Remark::note(*value, format!("{head}: a function's result keeps its layout."))
            }
            None => Remark::missed(user, format!("{head}: a layout does not flow through {name}.")),
            Some(call) if self.desired.could_list(call.op) && call.attrs.find("kernel_layout").is_some() => {
                let message = format!("{head}: desired_layouts does not list {name}.");
                Remark::missed(user, message).with_fix(self.desired.listing(call.op, new))
            }
            Some(call) if behaviour_of(call.op).is_none() => {
                Remark::missed(user, format!("{head}: TVM has no layout rule for {name}."))
            }
            Some(_) => Remark::missed(
                user,
                format!("{head}: with these attributes and operands, {name} cannot follow."),
            ),
        };
        b.remark(remark);
    }
}

/// The results of the new call `value`, if they can be brought back to the types that `call` gave.
fn results(b: &mut Builder, call: &OpCall, value: ExprId, plan: &Plan) -> Result<Carried<Moved>> {
    let checked = |b: &Builder, moved: Moved, expected: &Type| {
        let restored = Type::from(restored_type(b, &moved)?);
        ensure!(restored == *expected, "its result would be {restored} and not {expected}");
        Ok(moved)
    };
    let moved = |value| Moved { value, old: plan.output.clone(), new: plan.after.output.clone() };
    let expected = b.ty(call.id)?;
    let Type::Tuple(expected) = expected else {
        return checked(b, moved(value), &expected).map(Carried::Pending);
    };
    let mut fields = Vec::new();
    for (index, expected) in expected.iter().enumerate() {
        let value = b.field(value, index);
        let field = match (call.op.name, index) {
            ("nn.batch_norm", 1..) => Moved { value, old: Layout::parse("C")?, new: Layout::parse("C")? },
            _ => moved(value),
        };
        fields.push(checked(b, field, expected)?);
    }
    Ok(Carried::Fields(fields))
}

fn report_move(b: &mut Builder, call: &OpCall, plan: &Plan) {
    let list = |layouts: &[Layout]| {
        let mut names: Vec<_> =
            layouts.iter().filter(|layout| layout.rank() > 0).map(Layout::to_string).collect();
        names.dedup();
        names.join(" and ")
    };
    let message =
        format!("{} now takes {} instead of {}.", call.op, list(&plan.after.inputs), list(&plan.assumed));
    b.remark(Remark::applied(call.id, message));
    if let Some(flaw) = plan.after.flaw {
        b.remark(Remark::miscompile(
            call.id,
            format!("Like TVM, this moves {} although {flaw}. The results change.", call.op),
        ));
    }
}
