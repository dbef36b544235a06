//! QuantizeAnnotate: decides which calls will compute in integers, and simulates the rounding of their operands.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::simulated::{Kind, SIMULATED_QUANTIZE};
use crate::diagnostic::Result;
use crate::ir::{ExprId, Function, Module, Op, OpCall, Type, attrs, free_vars, post_order};
use crate::passes::Settings;
use crate::passes::operator_names::warn_of_unknown;
use crate::rewrite::{
    Builder, Carried, Fix, Flow, Forward, Remark, map_functions, rewrite_forward, with_args,
};
use crate::tensor::DType;

/// What a user expects to be quantized, and so hears about.
const LAYERS: &[&str] = &[
    "nn.conv1d",
    "nn.conv2d",
    "nn.conv3d",
    "nn.conv1d_transpose",
    "nn.conv2d_transpose",
    "nn.conv3d_transpose",
    "nn.contrib_conv2d_NCHWc",
    "nn.contrib_depthwise_conv2d_NCHWc",
    "nn.dense",
    "nn.matmul",
    "nn.batch_matmul",
];

#[derive(Clone, Copy, PartialEq)]
enum Class {
    /// Data times a weight.
    Layer,
    /// Either operand may be the weight.
    BatchMatmul,
    Multiply,
    Add,
    /// Works on integers as on floats.
    Transparent,
    /// Wants a narrow input.
    Narrowing,
    Concatenate,
    /// Ends the quantized part of the network.
    Last,
}

fn class_of(op: Op) -> Option<Class> {
    Some(match op.name {
        "nn.conv1d" | "nn.conv2d" | "nn.dense" => Class::Layer,
        "nn.batch_matmul" => Class::BatchMatmul,
        "multiply" => Class::Multiply,
        "add" => Class::Add,
        "reshape"
        | "clip"
        | "nn.relu"
        | "strided_slice"
        | "nn.avg_pool2d"
        | "nn.batch_flatten"
        | "transpose"
        | "annotation.stop_fusion" => Class::Transparent,
        "nn.max_pool1d" | "nn.max_pool2d" | "annotation.cast_hint" => Class::Narrowing,
        "concatenate" => Class::Concatenate,
        "nn.global_avg_pool2d" => Class::Last,
        _ => return None,
    })
}

pub fn run(b: &mut Builder, module: &Module, settings: &Settings) -> Result<Module> {
    let entry = module.entry()?;
    warn_of_unknown(b, module, "`debug_enabled_ops`", &settings.strs("debug_enabled_ops"));
    map_functions(b, module, &mut |b, root| {
        if root != entry {
            report_other_function(b, root);
            return Ok(root);
        }
        let mut pass = Annotate { settings, convolutions: 0, stopped: false, rounded: FxHashMap::default() };
        let annotated = rewrite_forward(b, root, &mut pass)?;
        let (Some(function), unknowns) = (b.as_function(annotated), free_vars(b, annotated)) else {
            return Ok(annotated);
        };
        if unknowns.is_empty() {
            return Ok(annotated);
        }
        let function =
            Function { params: [&function.params[..], &unknowns].concat(), ..Function::clone(function) };
        b.begin(Annotate::RULE, &[root]);
        Ok(b.function(function))
    })
}

fn report_other_function(b: &mut Builder, root: ExprId) {
    let is_layer = |&id: &ExprId| b.op_call(id).is_some_and(|call| call.op.is_any(LAYERS));
    if let Some(first) = post_order(b, &[root]).into_iter().find(is_layer) {
        b.remark(Remark::missed(
            first,
            "The layers of this function stay float: only the entry function is quantized.",
        ));
    }
}

struct Annotate<'a> {
    settings: &'a Settings<'a>,
    /// How many calls of `nn.conv2d` have been counted for `skip_conv_layers`.
    convolutions: i64,
    stopped: bool,
    rounded: FxHashMap<(ExprId, Kind), ExprId>,
}

/// A value that will be an integer.
struct Quantized {
    value: ExprId,
    kind: Kind,
}

/// An operand, and its kind if it is quantized already.
type Operand = (ExprId, Option<Kind>);

impl Forward for Annotate<'_> {
    type Pending = Quantized;

    const RULE: &'static str = "annotate";

    fn rewrite(
        &mut self,
        b: &mut Builder,
        call: &OpCall,
        args: &[Rc<Flow<Quantized>>],
    ) -> Result<Carried<Quantized>> {
        let class = class_of(call.op);
        let args = match (class, args.first().and_then(|arg| arg.fields())) {
            (Some(Class::Concatenate), Some(fields)) => fields,
            _ => args,
        };
        let has_quantized_input = args.iter().any(|arg| arg.pending().is_some());
        let verdict = self.admit(b, call, class);
        let is_idle = !has_quantized_input && !matches!(class, Some(Class::Layer | Class::BatchMatmul));
        if call.op == "annotation.cast_hint" && self.is_enabled(call.op.name) && (is_idle || verdict.is_err())
        {
            return self.settle(b, &args[0], call.id).map(Carried::Plain);
        }
        let class = match verdict {
            Ok(class) if !is_idle => class,
            Err((reason, fix)) if has_quantized_input || call.op.is_any(LAYERS) => {
                b.remark(
                    Remark::missed(call.id, format!("{} stays float: {reason}.", call.op)).with_fix(fix),
                );
                return Ok(Carried::Stop);
            }
            _ => return Ok(Carried::Stop),
        };
        let mut operands = Vec::new();
        for arg in args {
            operands.push(match arg.pending() {
                Some(quantized) => (quantized.value, Some(quantized.kind)),
                None => (self.settle(b, arg, call.id)?, None),
            });
        }
        self.quantize(b, call, class, &operands)
    }

    fn realize(&mut self, _: &mut Builder, quantized: &Quantized, _: ExprId) -> Result<ExprId> {
        Ok(quantized.value)
    }

    /// A value with several users is stored, so it is narrowed first.
    fn share(&mut self, b: &mut Builder, quantized: &Quantized) -> Result<Option<Quantized>> {
        Ok(Some(Quantized { value: self.round(b, quantized.value, Kind::Input)?, kind: Kind::Input }))
    }
}

impl Annotate<'_> {
    fn is_enabled(&self, op: &str) -> bool {
        self.settings.get("debug_enabled_ops").is_null()
            || self.settings.strs("debug_enabled_ops").contains(&op)
    }

    /// The class of a call that may be quantized, or else why it may not.
    fn admit(
        &mut self,
        b: &Builder,
        call: &OpCall,
        class: Option<Class>,
    ) -> Result<Class, (String, Option<Fix>)> {
        let Some(class) = class else {
            let fix = (call.op == "nn.bias_add").then(|| Fix::run_first("CanonicalizeOps"));
            return Err(("relay.quantize has no rule for it".into(), fix));
        };
        if !self.is_enabled(call.op.name) {
            let enabled = [self.settings.strs("debug_enabled_ops"), vec![call.op.name]].concat();
            let fix = Fix::set_option(format!("Enable {}", call.op), "debug_enabled_ops", enabled);
            return Err(("debug_enabled_ops does not list it".into(), Some(fix)));
        }
        if self.stopped {
            return Err((
                "TVM quantizes nothing after the first quantized nn.global_avg_pool2d".into(),
                None,
            ));
        }
        if call.op == "nn.dense" && self.settings.flag("skip_dense_layer") {
            let fix = Fix::set_option("Quantize dense layers", "skip_dense_layer", false);
            return Err(("skip_dense_layer is True, as it is by default".into(), Some(fix)));
        }
        if call.op == "nn.conv2d" {
            self.count_convolution()?;
        }
        let mut tensors = call.args.iter().chain([&call.id]).filter_map(|&id| b.tensor_type(id).ok());
        match tensors.find(|tensor| tensor.dtype != DType::Float32) {
            Some(tensor) => {
                Err((format!("it computes in {}, and only float32 is quantized", tensor.dtype), None))
            }
            None => Ok(class),
        }
    }

    fn count_convolution(&mut self) -> Result<(), (String, Option<Fix>)> {
        let index = self.convolutions;
        self.convolutions += 1;
        let mut skipped = self.settings.ints("skip_conv_layers");
        if !skipped.contains(&index) {
            return Ok(());
        }
        let reason = format!("it is convolution {index}, and skip_conv_layers is {skipped:?}");
        skipped.retain(|&other| other != index);
        Err((reason, Some(Fix::set_option("Quantize this convolution too", "skip_conv_layers", skipped))))
    }

    fn quantize(
        &mut self,
        b: &mut Builder,
        call: &OpCall,
        class: Class,
        operands: &[Operand],
    ) -> Result<Carried<Quantized>> {
        let mut args = Vec::new();
        for (position, &(value, _)) in operands.iter().enumerate() {
            args.push(match rounding(class, operands, position, b.as_constant(value).is_some()) {
                Some(kind) => self.round(b, value, kind)?,
                None => value,
            });
        }
        if class == Class::Concatenate {
            args = vec![b.tuple(&args)];
        }
        let value = with_args(b, call, &args)?;
        if call.op.is_any(LAYERS) {
            b.remark(Remark::applied(call.id, format!("Quantized both operands of {}.", call.op)));
        }
        let kind = match class {
            Class::Last => {
                self.stopped = true;
                return Ok(Carried::Plain(value));
            }
            Class::Transparent => operands[0].1.unwrap_or(Kind::Activation),
            Class::Narrowing => Kind::Input,
            _ => Kind::Activation,
        };
        Ok(Carried::Pending(Quantized { value, kind }))
    }

    /// `value` behind a `simulated_quantize`, which all its users of one kind share.
    fn round(&mut self, b: &mut Builder, value: ExprId, kind: Kind) -> Result<ExprId> {
        if b.call_of(value, SIMULATED_QUANTIZE).is_some_and(|call| call.attrs.int("kind") == kind as i64) {
            return Ok(value);
        }
        if let Some(&rounded) = self.rounded.get(&(value, kind)) {
            return Ok(rounded);
        }
        let [scale, least, greatest] = ["dom_scale", "clip_min", "clip_max"]
            .map(|name| b.var(name, Some(Type::tensor(DType::Float32, []))));
        let rounded =
            b.call(SIMULATED_QUANTIZE, &[value, scale, least, greatest], attrs![kind = kind as i64])?;
        self.rounded.insert((value, kind), rounded);
        Ok(rounded)
    }
}

/// The kind that the operand at `position` is rounded to, if it cannot be used as it is.
fn rounding(class: Class, operands: &[Operand], position: usize, is_constant: bool) -> Option<Kind> {
    let kind = operands[position].1;
    let narrow = if is_constant { Kind::Weight } else { Kind::Input };
    match (class, kind) {
        (Class::Transparent | Class::Last, _) => None,
        (Class::Layer, _) if position == 1 => Some(Kind::Weight),
        (Class::Concatenate, _) => kind.is_none().then_some(Kind::Activation),
        (_, Some(Kind::Input)) => None,
        (Class::Add, Some(_)) => (position == 1 && operands[0].1 == kind).then_some(Kind::Input),
        (Class::Add, None) if position == 0 => Some(Kind::Input),
        (Class::Layer, _) => Some(Kind::Input),
        _ => Some(narrow),
    }
}
