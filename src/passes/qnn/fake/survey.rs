//! What each value is computed from, looking back as far as the `qnn.dequantize` calls.

use super::rules::rule_for;
use crate::diagnostic::{Result, ensure};
use crate::ir::{Expr, ExprId, IdMap, IdSet, post_order_where};
use crate::limits::RECONVERTED_NODES;
use crate::passes::qnn::support::{Refusal, folding_fix};
use crate::rewrite::{Builder, Fix};

pub const DEQUANTIZE: &str = "qnn.dequantize";

/// Operators that have an integer form only if `optional_qnn_ops` names them.
const OPTIONAL: &[&str] = &["nn.softmax"];

/// The first node of each kind that a value depends on.
#[derive(Clone, Copy, Default)]
pub struct Sources {
    pub dequantize: Option<ExprId>,
    /// A variable, or something else that is not plain dataflow, and the node that takes it.
    pub float_input: Option<(ExprId, ExprId)>,
    /// A call that cannot be converted: it has no integer form, or takes only constants.
    pub unsupported: Option<ExprId>,
    /// The value itself if it is a call other than `qnn.dequantize`, or else such a call in its tuples.
    pub float_call: Option<ExprId>,
}

/// Remembers its answers, so that a pass over overlapping regions stays linear.
pub struct Survey<'a> {
    optional: &'a [&'a str],
    known: IdMap<Sources>,
}

impl<'a> Survey<'a> {
    pub fn new(optional: &'a [&'a str]) -> Survey<'a> {
        Survey { optional, known: IdMap::default() }
    }

    pub fn sources(&mut self, b: &Builder, id: ExprId) -> Sources {
        for node in
            post_order_where(b, &[id], &mut |node| !self.known.contains_key(&node) && is_inner(b, node))
        {
            if !self.known.contains_key(&node) {
                let sources = self.combine(b, node);
                self.known.insert(node, sources);
            }
        }
        self.known[&id]
    }

    fn combine(&self, b: &Builder, node: ExprId) -> Sources {
        let mut all = Sources::default();
        if !is_inner(b, node) {
            match b[node] {
                Expr::Constant(_) => {}
                _ if b.call_of(node, DEQUANTIZE).is_some() => all.dequantize = Some(node),
                _ => all.float_input = Some((node, node)),
            }
            return all;
        }
        for child in b[node].children() {
            let found = self.known[&child];
            let float_input =
                found.float_input.map(|(input, user)| (input, if input == user { node } else { user }));
            all.dequantize = all.dequantize.or(found.dequantize);
            all.float_input = all.float_input.or(float_input);
            all.unsupported = all.unsupported.or(found.unsupported);
            all.float_call = all.float_call.or(found.float_call);
        }
        if let Some(call) = b.op_call(node) {
            let is_enabled = !call.op.is_any(OPTIONAL) || self.optional.contains(&call.op.name);
            if all.dequantize.is_none() {
                // The outermost such call is the one to report.
                all.unsupported = Some(node);
            } else if rule_for(call.op).is_none() || !is_enabled {
                all.unsupported = all.unsupported.or(Some(node));
            }
            all.float_call = Some(node);
        }
        all
    }

    /// Why an `unsupported` call is so.
    pub fn explain(&self, b: &mut Builder, node: ExprId) -> Refusal {
        let op = b.describe(node);
        if self.known[&node].dequantize.is_none() {
            return Refusal::new(format!("{op} computes a value from constants alone"))
                .with_fix(folding_fix(b, node));
        }
        if OPTIONAL.contains(&op.as_str()) {
            let enabled = [self.optional, &[op.as_str()]].concat();
            let fix = Fix::set_option(format!("Add {op} to optional_qnn_ops"), "optional_qnn_ops", enabled);
            return Refusal::new(format!("{op} is converted only if `optional_qnn_ops` names it"))
                .with_fix(fix);
        }
        let fix = (op == "nn.dropout").then(|| Fix::run_first("SimplifyInference"));
        Refusal::new(format!("{op} has no integer form")).with_fix(fix)
    }
}

/// As in TVM, each region gets its own integer form of what it shares with others. That can take quadratic space.
#[derive(Default)]
pub struct Overlap {
    converted: IdSet,
    repeats: usize,
}

impl Overlap {
    pub fn add_region(&mut self, b: &Builder, last: ExprId) -> Result<()> {
        let nodes = post_order_where(b, &[last], &mut |id| is_inner(b, id));
        self.repeats += nodes.into_iter().filter(|&id| is_inner(b, id) && !self.converted.insert(id)).count();
        ensure!(
            self.repeats <= RECONVERTED_NODES,
            "many calls of qnn.quantize share the float operators before them, and each would get its own copy of \
             those, which passes the limit of {RECONVERTED_NODES} copies"
        );
        Ok(())
    }
}

/// Whether a region goes on through this node.
pub fn is_inner(b: &Builder, id: ExprId) -> bool {
    matches!(b[id], Expr::Tuple(_) | Expr::Field { .. })
        || b.op_call(id).is_some_and(|call| call.op != DEQUANTIZE)
}
