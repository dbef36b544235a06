//! Lists, attributes of modules, and questions about a tensor that its type answers.

use crate::diagnostic::{Result, bail, ensure, error};
use crate::frontend::torch::call::{Call, Converter, Table};
use crate::frontend::torch::declared::code_of_dtype;
use crate::frontend::torch::value::Value;
use crate::limits::NESTING;
use crate::tensor::DType;

pub const PRIM: Table = &[
    ("Constant", Converter::Value(super::constant::constant)),
    ("GetAttr", Converter::Value(attribute)),
    ("ListConstruct TupleConstruct", Converter::Value(construct)),
    ("ListUnpack TupleUnpack NumToTensor unchecked_cast data", Converter::Value(|c| Ok(c.arg(0)))),
    ("ImplicitTensorToNum TensorToNum", Converter::Value(to_number)),
    ("TupleIndex", Converter::Value(item)),
    ("dtype", Converter::Value(dtype)),
    ("device layout None", Converter::Value(|_| Ok(Value::None))),
    ("ConstantChunk", Converter::Value(super::view::constant_chunk)),
];

pub const OPS: Table = &[
    ("Int IntImplicit Float FloatImplicit Bool ScalarImplicit item", Converter::Value(to_number)),
    ("__getitem__", Converter::Value(item)),
    ("size numel dim len", Converter::Value(size)),
];

fn attribute(c: &mut Call) -> Result<Value> {
    let Value::Object(owner) = c.arg(0) else { bail!("its argument is not a module") };
    let name = c.node.attribute.trim_matches('"');
    let path = if owner.is_empty() { name.into() } else { format!("{owner}.{name}") };
    let ty = c.declared();
    match (ty.text, c.state.given(&path)) {
        _ if ty.is_tensor() => c.state.parameter(&path, ty.tensor_type()),
        ("NoneType" | "None", _) => Ok(Value::None),
        ("bool", None) if name == "training" => Ok(Value::Bool(false)),
        ("int" | "bool", Some(value)) if value.len() == 1 => Ok(Value::Int(value.int(0) as i64)),
        ("float", Some(value)) if value.len() == 1 => Ok(Value::Float(value.float(0))),
        ("int" | "bool" | "float", _) => bail!("the number `{path}` is missing; add it to the parameters"),
        _ => Ok(Value::Object(path.into())),
    }
}

fn construct(c: &mut Call) -> Result<Value> {
    let list: Value = (0..c.args.len()).map(|index| c.arg(index)).collect();
    let is_too_deep = matches!(&list, Value::List(list) if list.depth >= NESTING);
    ensure!(!is_too_deep, "lists pass the nesting limit of {NESTING}");
    Ok(list)
}

/// A number that depends on the input stays a tensor, which arithmetic takes as well.
fn to_number(c: &mut Call) -> Result<Value> {
    let value = c.arg(0);
    Ok(match (c.name, c.number(&value)) {
        ("Int" | "IntImplicit", Some(Value::Float(number))) => Value::Int(number as i64),
        ("Float" | "FloatImplicit", Some(Value::Int(number))) => Value::Float(number as f64),
        ("Bool", Some(number)) => Value::Bool(number.as_float() != Some(0.0)),
        (_, Some(number)) => number,
        (name, None) => {
            let x = c.expr(&value)?;
            let x = if matches!(name, "Int" | "IntImplicit") { c.convert(x, DType::Int64)? } else { x };
            c.reshape(x, &[])?.into()
        }
    })
}

fn dtype(c: &mut Call) -> Result<Value> {
    let x = c.tensor(0)?;
    code_of_dtype(c.dtype(x)?).map(Value::Int)
}

fn item(c: &mut Call) -> Result<Value> {
    let items = c.list(0)?;
    let index = if c.has(1) { c.int(1)? } else { c.node.attribute.parse().unwrap_or_default() };
    let position = usize::try_from(if index < 0 { index + items.len() as i64 } else { index }).ok();
    position.and_then(|at| items.get(at)).cloned().ok_or_else(|| error!("index {index} is out of range"))
}

fn size(c: &mut Call) -> Result<Value> {
    if let Value::List(items) = c.arg(0) {
        return Ok(Value::Int(items.len() as i64));
    }
    let x = c.slot(0)?;
    let shape = c.sizes(x)?;
    Ok(match c.name {
        "numel" => Value::Int(shape.iter().product()),
        "dim" => Value::Int(shape.len() as i64),
        "size" if !c.has(1) => shape.into_iter().map(Value::Int).collect(),
        _ => Value::Int(*shape.get(c.axis(1, shape.len())?).ok_or_else(|| error!("a scalar has no size"))?),
    })
}
