//! The names that `tvm.relay.dataflow_pattern` gives, and the few from `relay` that go into patterns.

use super::value::{Builtin, LIST_ITEMS, Make, Value};
use crate::diagnostic::{Result, ensure};
use crate::ir::{AttrValue, Type};
use crate::ops;
use crate::rewrite::pattern::part::{Condition, Part, PartId, Parts};
use crate::tensor::{DType, Tensor};

const fn part(
    name: &'static str,
    params: &'static [&'static str],
    make: fn(&mut Parts, &[Value]) -> Result<Part>,
) -> Builtin {
    Builtin { name, params, make: Make::Part(make) }
}

const fn value(
    name: &'static str,
    params: &'static [&'static str],
    make: fn(&[Value]) -> Result<Value<'static>>,
) -> Builtin {
    Builtin { name, params, make: Make::Value(make) }
}

pub(super) static FUNCTIONS: &[Builtin] = &[
    part("wildcard", &[], |_, _| Ok(Part::Wildcard)),
    part("WildcardPattern", &[], |_, _| Ok(Part::Wildcard)),
    part("is_constant", &[], |_, _| Ok(Part::Constant)),
    part("ConstantPattern", &[], |_, _| Ok(Part::Constant)),
    part("is_var", &["name?"], variable),
    part("VarPattern", &["name_hint?"], variable),
    part("is_op", &["op_name"], |_, args| Ok(Part::Op(ops::get(args[0].str()?)?))),
    part("is_expr", &["expr"], expression),
    part("ExprPattern", &["expr"], expression),
    part("is_tuple", &["fields"], tuple),
    part("TuplePattern", &["fields"], tuple),
    part("is_tuple_get_item", &["tuple_value", "index?"], field),
    part("TupleGetItemPattern", &["tuple_value", "index?"], field),
    part("is_if", &["cond", "true_branch", "false_branch"], |_, args| three(args).map(Part::If)),
    part("IfPattern", &["cond", "true_branch", "false_branch"], |_, args| three(args).map(Part::If)),
    part("is_let", &["var", "value", "body"], |_, args| three(args).map(Part::Let)),
    part("LetPattern", &["var", "value", "body"], |_, args| three(args).map(Part::Let)),
    part("CallPattern", &["op", "args"], |_, args| {
        Ok(Part::Call { callee: args[0].pattern()?, args: args[1].patterns()? })
    }),
    part("FunctionPattern", &["params", "body"], |_, args| {
        Ok(Part::Function { params: args[0].patterns()?, body: args[1].pattern()? })
    }),
    part("AltPattern", &["left", "right"], |_, args| {
        Ok(Part::Either(args[0].pattern()?, args[1].pattern()?))
    }),
    part("has_attr", &["attrs", "pattern?"], |parts, args| has_attr(parts, &args[1], &args[0])),
    part("has_type", &["ttype", "pattern?"], |parts, args| has_type(parts, &args[1], &args[0])),
    part("has_dtype", &["dtype", "pattern?"], |parts, args| has_dtype(parts, &args[1], &args[0])),
    part("has_shape", &["shape", "pattern?"], |parts, args| has_shape(parts, &args[1], &args[0])),
    part("AttrPattern", &["pattern", "attrs"], |parts, args| has_attr(parts, &args[0], &args[1])),
    part("TypePattern", &["pattern", "ttype"], |parts, args| has_type(parts, &args[0], &args[1])),
    part("DataTypePattern", &["pattern", "dtype"], |parts, args| has_dtype(parts, &args[0], &args[1])),
    part("ShapePattern", &["pattern", "shape"], |parts, args| has_shape(parts, &args[0], &args[1])),
    part("dominates", &["parent", "path", "child"], dominates),
    part("DominatorPattern", &["parent", "path", "child"], dominates),
    value("const", &["value", "dtype?"], scalar),
    value("get", &["op_name"], |args| Ok(Value::Op(ops::get(args[0].str()?)?))),
    value("TensorType", &["shape", "dtype?"], |args| {
        let dtype = if args[1].is_none() { DType::Float32 } else { args[1].dtype()? };
        Ok(Value::Type(Type::tensor(dtype, args[0].shape()?)))
    }),
    value("TupleType", &["fields"], |args| {
        Ok(Value::Type(Type::Tuple(args[0].items()?.iter().map(Value::ty).collect::<Result<_>>()?)))
    }),
    value("Any", &[], |_| Ok(Value::AnySize)),
    value("range", &["start", "stop?"], |args| {
        let indices = if args[1].is_none() { 0..args[0].int()? } else { args[0].int()?..args[1].int()? };
        let indices = indices.take(LIST_ITEMS);
        Value::list(indices.map(|index| Value::Plain(index.into())).collect())
    }),
];

/// The pattern before the dot is the first argument.
pub(super) static METHODS: &[Builtin] = &[
    part("has_attr", &["self", "attrs"], |parts, args| has_attr(parts, &args[0], &args[1])),
    part("has_type", &["self", "ttype"], |parts, args| has_type(parts, &args[0], &args[1])),
    part("has_dtype", &["self", "dtype"], |parts, args| has_dtype(parts, &args[0], &args[1])),
    part("has_shape", &["self", "shape"], |parts, args| has_shape(parts, &args[0], &args[1])),
    part("dominates", &["self", "parent", "path?"], |parts, args| {
        Ok(Part::Dominates {
            child: args[0].pattern()?,
            parent: args[1].pattern()?,
            path: or_wildcard(parts, &args[2])?,
        })
    }),
    Builtin { name: "optional", params: &["self", "option_constructor"], make: Make::Optional },
];

/// A function, or a value of `TOpPattern` as `OpPattern.ELEMWISE` or TVM's tests' `K_ELEMWISE` name it.
pub(super) fn global(name: &str) -> Option<Value<'static>> {
    let kind = match name.strip_prefix("K_").unwrap_or(name) {
        "ELEMWISE" => 0,
        "BROADCAST" => 1,
        "INJECTIVE" => 2,
        "COMM_REDUCE" => 3,
        "OUT_ELEMWISE_FUSABLE" => 4,
        "TUPLE" => 7,
        "OPAQUE" => 8,
        _ => {
            return FUNCTIONS
                .iter()
                .find(|builtin| builtin.name == name)
                .map(|builtin| Value::Builtin(builtin, None));
        }
    };
    Some(Value::Plain(AttrValue::Int(kind)))
}

fn three(args: &[Value]) -> Result<[PartId; 3]> {
    Ok([args[0].pattern()?, args[1].pattern()?, args[2].pattern()?])
}

fn or_wildcard(parts: &mut Parts, pattern: &Value) -> Result<PartId> {
    if pattern.is_none() { parts.add(Part::Wildcard) } else { pattern.pattern() }
}

fn variable(_: &mut Parts, args: &[Value]) -> Result<Part> {
    Ok(Part::Var(if args[0].is_none() { "" } else { args[0].str()? }.into()))
}

fn expression(_: &mut Parts, args: &[Value]) -> Result<Part> {
    match &args[0] {
        Value::Op(op) => Ok(Part::Op(op)),
        Value::Scalar(value) => Ok(Part::Scalar(value.clone())),
        other => Err(other.is_not("`relay.const(…)` or `relay.op.get(…)`")),
    }
}

fn tuple(_: &mut Parts, args: &[Value]) -> Result<Part> {
    args[0].patterns().map(Part::Tuple)
}

fn field(_: &mut Parts, args: &[Value]) -> Result<Part> {
    let index = if args[1].is_none() { -1 } else { args[1].int()? };
    ensure!(index >= -1, "a tuple has no field {index}");
    let index = (index >= 0).then(|| usize::try_from(index).unwrap_or(usize::MAX));
    Ok(Part::Field { tuple: args[0].pattern()?, index })
}

fn dominates(_: &mut Parts, args: &[Value]) -> Result<Part> {
    three(args).map(|[parent, path, child]| Part::Dominates { parent, path, child })
}

fn has_attr(parts: &mut Parts, pattern: &Value, attrs: &Value) -> Result<Part> {
    let Value::Dict(attrs) = attrs else { return Err(attrs.is_not("a dictionary")) };
    Ok(Part::Where(or_wildcard(parts, pattern)?, Condition::Attrs(attrs.clone())))
}

fn has_type(parts: &mut Parts, pattern: &Value, ty: &Value) -> Result<Part> {
    Ok(Part::Where(or_wildcard(parts, pattern)?, Condition::Type(ty.ty()?)))
}

fn has_dtype(parts: &mut Parts, pattern: &Value, dtype: &Value) -> Result<Part> {
    Ok(Part::Where(or_wildcard(parts, pattern)?, Condition::DType(dtype.dtype()?)))
}

fn has_shape(parts: &mut Parts, pattern: &Value, shape: &Value) -> Result<Part> {
    Ok(Part::Where(or_wildcard(parts, pattern)?, Condition::Shape(shape.shape()?)))
}

fn scalar(args: &[Value]) -> Result<Value<'static>> {
    let (value, default) = match args[0] {
        Value::Plain(AttrValue::Bool(value)) => {
            (Tensor::from_ints(DType::Int64, &[], &[value.into()])?, DType::Bool)
        }
        Value::Plain(AttrValue::Int(value)) => {
            (Tensor::from_ints(DType::Int64, &[], &[value])?, DType::Int32)
        }
        Value::Plain(AttrValue::Float(value)) => {
            (Tensor::from_floats(DType::Float64, &[], &[value])?, DType::Float32)
        }
        ref other => return Err(other.is_not("a number")),
    };
    value.cast(if args[1].is_none() { default } else { args[1].dtype()? }).map(Value::Scalar)
}
