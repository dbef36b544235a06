//! Writes a pattern as Python. It goes by the parts, so nothing of the text that the pattern was read from is run.

use crate::ir::{AttrValue, Dim, Type};
use crate::rewrite::pattern::part::{Condition, Part, PartId, Pattern};
use crate::rewrite::python_string::quote;

impl Pattern {
    /// Assignments, and then an expression for the root. They expect `relay`, and TVM's `dataflow_pattern` as
    /// `dfp`. `rename` gives the name that a variable has in TVM.
    pub fn to_python(&self, rename: &dyn Fn(&str) -> String) -> (Vec<String>, String) {
        let order = self.parts.post_order(self.root);
        let mut uses = vec![0; self.parts.count()];
        order.iter().flat_map(|&id| self.parts[id].children()).for_each(|child| uses[child.0] += 1);
        let (mut assignments, mut codes) = (Vec::new(), vec![String::new(); self.parts.count()]);
        for id in order {
            let code = spell_part(&self.parts[id], &codes, rename);
            // A part that is used twice must be one object. A call gets a line so that lines stay short.
            let is_call = matches!(self.parts[id], Part::Call { .. });
            codes[id.0] = if uses[id.0] > 1 || is_call && id != self.root {
                let name = format!("p{}", assignments.len());
                assignments.push(format!("{name} = {code}"));
                name
            } else {
                code
            };
        }
        (assignments, codes.swap_remove(self.root.0))
    }
}

fn joined(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

/// `codes` holds the Python of its children.
fn spell_part(part: &Part, codes: &[String], rename: &dyn Fn(&str) -> String) -> String {
    let code = |id: &PartId| codes[id.0].clone();
    let all = |ids: &[PartId]| joined(ids.iter().map(code));
    let list =
        |ids: &Option<Vec<PartId>>| ids.as_ref().map_or("None".into(), |ids| format!("[{}]", all(ids)));
    match part {
        Part::Wildcard => "dfp.wildcard()".into(),
        Part::Var(name) => format!("dfp.is_var({})", quote(&rename(name))),
        Part::Constant => "dfp.is_constant()".into(),
        Part::Scalar(value) => {
            let number =
                if value.dtype().is_float() { float(value.float(0)) } else { value.int(0).to_string() };
            format!("dfp.is_expr(relay.const({number}, \"{}\"))", value.dtype())
        }
        Part::Op(op) => format!("dfp.is_op(\"{op}\")"),
        Part::Call { callee, args } => {
            format!("{}({})", code(callee), args.as_deref().map_or("None".into(), all))
        }
        Part::Tuple(fields) => format!("dfp.is_tuple({})", list(fields)),
        Part::Field { tuple, index: None } => format!("dfp.is_tuple_get_item({})", code(tuple)),
        Part::Field { tuple, index: Some(index) } => {
            format!("dfp.is_tuple_get_item({}, {index})", code(tuple))
        }
        Part::Function { params, body } => format!("dfp.FunctionPattern({}, {})", list(params), code(body)),
        Part::If(parts) => format!("dfp.is_if({})", all(parts)),
        Part::Let(parts) => format!("dfp.is_let({})", all(parts)),
        Part::Either(first, second) => format!("({} | {})", code(first), code(second)),
        Part::Where(inner, condition) => format!("{}.{}", code(inner), spell_condition(condition)),
        &Part::Dominates { parent, path, child } => format!("dfp.dominates({})", all(&[parent, path, child])),
    }
}

fn spell_condition(condition: &Condition) -> String {
    match condition {
        Condition::Attrs(attrs) => {
            let entries = attrs.iter().map(|(name, value)| format!("{}: {}", quote(name), spell_attr(value)));
            format!("has_attr({{{}}})", joined(entries))
        }
        Condition::Type(ty) => format!("has_type({})", spell_type(ty)),
        Condition::DType(dtype) => format!("has_dtype(\"{dtype}\")"),
        Condition::Shape(shape) => format!("has_shape({})", spell_shape(shape)),
    }
}

fn spell_attr(value: &AttrValue) -> String {
    match value {
        &AttrValue::Float(value) => float(value),
        AttrValue::Str(text) | AttrValue::Raw(text) => quote(text),
        AttrValue::List(items) => format!("[{}]", joined(items.iter().map(spell_attr))),
        AttrValue::None | AttrValue::Bool(_) | AttrValue::Int(_) => value.to_string(),
    }
}

/// Python has no literal for infinity but one that overflows.
fn float(value: f64) -> String {
    format!("{value:?}").replace("inf", "1e999")
}

/// A pattern's types are made of tensors and tuples only.
fn spell_type(ty: &Type) -> String {
    match ty {
        Type::Tensor(tensor) => {
            format!("relay.TensorType({}, \"{}\")", spell_shape(&tensor.shape), tensor.dtype)
        }
        tuple => format!("relay.TupleType([{}])", joined(tuple.parts().map(spell_type))),
    }
}

fn spell_shape(shape: &[Dim]) -> String {
    let size = |dim: &Dim| dim.known().map_or("relay.Any()".into(), |size| size.to_string());
    format!("[{}]", joined(shape.iter().map(size)))
}
