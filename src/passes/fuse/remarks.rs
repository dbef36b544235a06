//! Says why each group ends where it does.

use super::graph::{Graph, has_computed_shape};
use super::groups::{Groups, Obstacle};
use crate::ir::Expr;
use crate::ops::Fusion;
use crate::rewrite::{Builder, Fix, Remark};

pub fn disabled() -> Remark {
    Remark::missed(None, "With fuse_opt_level=0 nothing fuses: each call gets a function of its own.")
        .with_fix(Fix::set_option("Set fuse_opt_level to 2", "fuse_opt_level", 2))
}

pub fn explain(b: &mut Builder, graph: &Graph, groups: &Groups) {
    let explainer = Explainer { b, graph, groups };
    let remarks: Vec<_> = (0..graph.nodes.len()).filter_map(|node| explainer.remark(node)).collect();
    b.remarks.extend(remarks);
}

struct Explainer<'a> {
    b: &'a Builder<'a>,
    graph: &'a Graph,
    groups: &'a Groups<'a>,
}

fn kind_name(kind: Fusion) -> &'static str {
    match kind {
        Fusion::Elementwise => "elementwise",
        Fusion::Broadcast => "broadcast",
        Fusion::Injective => "injective",
        Fusion::Reduce => "reduction",
        Fusion::OutElementwiseFusable => "out-elementwise-fusable",
        Fusion::Tuple => "tuple",
        Fusion::Opaque => "opaque",
    }
}

impl Explainer<'_> {
    fn name(&self, node: usize) -> String {
        self.b.describe(self.graph.nodes[node].id)
    }

    /// "add (broadcast, fused with nn.conv2d)"
    fn label(&self, node: usize) -> String {
        let anchor = self.groups.anchor(node).filter(|&anchor| anchor != node);
        let company = anchor.map(|anchor| format!(", fused with {}", self.name(anchor))).unwrap_or_default();
        format!("{} ({}{company})", self.name(node), kind_name(self.graph.nodes[node].kind))
    }

    fn is_call_of(&self, node: usize, op: &str) -> bool {
        self.b.call_of(self.graph.nodes[node].id, op).is_some()
    }

    fn remark(&self, index: usize) -> Option<Remark> {
        let node = &self.graph.nodes[index];
        let is_projection = matches!(self.b[node.id], Expr::Field { .. }) && node.kind != Fusion::Opaque;
        if self.groups.root(index) != index
            || !(node.is_op || is_projection)
            || self.is_call_of(index, BARRIER)
        {
            return None;
        }
        let obstacle = self.groups.obstacles[index]?;
        let partner = match obstacle {
            // Nothing follows the result of a function.
            Obstacle::HeldBy(holder) if node.users.is_empty() && !self.binds(holder, index) => return None,
            Obstacle::HeldBy(_) | Obstacle::Diverges => "its users".into(),
            _ => self.label(self.groups.dominators.nearest(index).or(node.users.first().copied())?),
        };
        let (reason, fix) = self.reason(index, obstacle)?;
        let message = format!("{} did not fuse with {partner}: {reason}.", self.label(index));
        Some(Remark::missed(node.id, message).with_fix(fix))
    }

    fn binds(&self, holder: usize, node: usize) -> bool {
        matches!(self.b[self.graph.nodes[holder].id], Expr::Let { value, .. } if value == self.graph.nodes[node].id)
    }

    fn reason(&self, node: usize, obstacle: Obstacle) -> Option<(String, Option<Fix>)> {
        let limits = self.groups.limits;
        let doubled = |name, limit: usize| {
            Some(Fix::set_option(format!("Double {name}"), name, limit.max(1) as u64 * 2))
        };
        Some(match obstacle {
            Obstacle::OwnKind if self.graph.nodes[node].kind == Fusion::Reduce => {
                ("a reduction takes in the calls before it, but always ends its group".into(), None)
            }
            Obstacle::OwnKind => self.opaque(node),
            Obstacle::HeldBy(holder) if self.binds(holder, node) => (
                "fusion does not look through the `let` that binds it".into(),
                Some(Fix::run_first("ToGraphNormalForm")),
            ),
            Obstacle::HeldBy(holder) => {
                (format!("{} also needs its value, and a group has one result", self.name(holder)), None)
            }
            Obstacle::Diverges => {
                ("they do not meet again in one call, and a group has one result".into(), None)
            }
            Obstacle::Tuple => (self.tuple_rule(node)?.into(), None),
            Obstacle::Use(blocker, _) | Obstacle::Group(blocker)
                if self.graph.nodes[blocker].kind == Fusion::Opaque =>
            {
                self.opaque(blocker)
            }
            Obstacle::Use(user, Fusion::Broadcast) => (
                format!("{} broadcasts it to a larger shape, and {}", self.name(user), self.rule(node)),
                None,
            ),
            Obstacle::Use(blocker, _) | Obstacle::Group(blocker) => {
                let is_sink = self.groups.dominators.nearest(node) == Some(blocker);
                let between = if is_sink {
                    String::new()
                } else {
                    format!("{} lies between them, and ", self.label(blocker))
                };
                let both_anchored = self.groups.anchor(node).and(self.groups.anchor(blocker)).is_some();
                let rule = if both_anchored {
                    "a group holds at most one out-elementwise-fusable call".into()
                } else {
                    self.rule(node)
                };
                (between + &rule, None)
            }
            Obstacle::TooManyNodes => (
                format!("the group would pass max_depth={} nodes", limits.nodes),
                doubled("max_depth", limits.nodes),
            ),
            Obstacle::TooManyArgs => (
                format!("the kernel would pass max_function_args={}", limits.args),
                doubled("max_function_args", limits.args),
            ),
        })
    }

    fn opaque(&self, node: usize) -> (String, Option<Fix>) {
        let (id, name) = (self.graph.nodes[node].id, self.name(node));
        if self.is_call_of(node, BARRIER) {
            (format!("{BARRIER} asks for a boundary here"), None)
        } else if has_computed_shape(self.b, id) {
            let reason =
                format!("the shape of {name} depends on its operands' values, which makes it opaque");
            (
                reason,
                self.b
                    .op_call(id)
                    .is_some_and(|call| call.op.is_dynamic())
                    .then(|| Fix::run_first("DynamicToStatic")),
            )
        } else {
            let lowering = self.b.op_call(id).and_then(|call| match call.op.name {
                "nn.batch_norm" | "nn.layer_norm" | "nn.instance_norm" | "nn.group_norm" | "nn.dropout" => {
                    Some("SimplifyInference")
                }
                _ => call.op.is_quantized.then_some("qnn.CanonicalizeOps"),
            });
            (format!("{name} is opaque, so nothing fuses with it"), lowering.map(Fix::run_first))
        }
    }

    /// `None` for a tuple that no call takes, since nothing could have fused there.
    fn tuple_rule(&self, node: usize) -> Option<&'static str> {
        let tuple = self.groups.dominators.nearest(node)?;
        self.graph.nodes[tuple].users.first()?;
        Some(if self.groups.anchor(node).is_some() {
            "only a group that is at most injective fuses into a tuple"
        } else {
            "a field fuses only if the tuple has joined a group that is at most injective"
        })
    }

    fn rule(&self, node: usize) -> String {
        match (self.groups.anchor(node), self.graph.nodes[node].kind) {
            (Some(anchor), _) => {
                format!("only elementwise calls may follow {} in its group", self.name(anchor))
            }
            (None, Fusion::Injective) => {
                "an injective call fuses only into a group that is at most injective".into()
            }
            (None, _) => {
                "it fuses only into elementwise, broadcast and injective calls, or into a final reduction"
                    .into()
            }
        }
    }
}

const BARRIER: &str = "annotation.stop_fusion";
