//! Finds the calls that can run as one.

use rustc_hash::FxHashMap;

use super::combine::{Branch, Group, Style};
use crate::diagnostic::{Result, ensure};
use crate::ir::{Expr, ExprId, IdMap, IdSet, OpCall, ScopeId, Scopes, let_bindings, post_order};
use crate::ops::Fusion;
use crate::rewrite::{Builder, Remark};

pub struct Graph {
    order: Vec<ExprId>,
    heads: Vec<OpCall>,
    /// The number of heads that take a node as their first argument.
    head_counts: IdMap<usize>,
    /// The calls that take each node as an argument.
    callers: IdMap<Vec<ExprId>>,
    /// The most heads on a path to each node. A group takes operands only from lower levels, so that it can
    /// never come to depend on its own result.
    levels: IdMap<usize>,
    /// The nodes that depend on a variable which is not visible in the whole function.
    local: IdSet,
    scopes: Scopes,
}

impl Graph {
    pub fn new(b: &Builder, function: ExprId, op: &str) -> Graph {
        let order = post_order(b, &[function]);
        let let_values = IdMap::from_iter(let_bindings(b, &order));
        let params: IdSet = b[function].binders().into_iter().collect();
        let (mut levels, mut local, mut callers) =
            (IdMap::default(), IdSet::default(), IdMap::<Vec<_>>::default());
        for &id in &order {
            let children = b[id].children();
            let below =
                children.iter().chain(let_values.get(&id)).filter_map(|child| levels.get(child)).max();
            levels.insert(id, below.unwrap_or(&0) + usize::from(b.call_of(id, op).is_some()));
            if (b.as_var(id).is_some() && !params.contains(&id))
                || children.iter().any(|child| local.contains(child))
            {
                local.insert(id);
            }
            if let Expr::Call(call) = &b[id] {
                call.args.iter().for_each(|&arg| callers.entry(arg).or_default().push(id));
            }
        }
        let heads: Vec<_> = order.iter().filter_map(|&id| b.call_of(id, op)).collect();
        let mut head_counts = IdMap::default();
        heads.iter().for_each(|head| *head_counts.entry(head.args[0]).or_default() += 1);
        Graph { order, heads, head_counts, callers, levels, local, scopes: Scopes::analyze(b, function) }
    }

    /// Every node after its children, and after all nodes of lower levels.
    pub fn by_level(&self) -> Vec<ExprId> {
        let mut levels = vec![Vec::new(); self.heads.len() + 1];
        self.order.iter().for_each(|id| levels[self.levels[id]].push(*id));
        levels.concat()
    }

    pub fn has_siblings(&self, head: &OpCall) -> bool {
        self.head_counts[&head.args[0]] > 1
    }

    pub fn groups(&self, b: &mut Builder, style: Style) -> Vec<Group> {
        let (mut groups, mut indices) = (Vec::<Group>::new(), FxHashMap::default());
        for head in &self.heads {
            match self.check_weight(head).and_then(|()| style.kind(b, head)) {
                Ok(kind) => {
                    let index = *indices
                        .entry((head.args[0], self.home(head, head.args[0]), kind))
                        .or_insert(groups.len());
                    groups.resize(groups.len().max(index + 1), Vec::new());
                    groups[index].push(self.branch(b, head));
                }
                Err(cause) if self.has_siblings(head) => {
                    b.remark(Remark::missed(
                        head.id,
                        format!("This {} was not combined with the others on its input: {cause}.", head.op),
                    ));
                }
                Err(_) => {}
            }
        }
        groups
    }

    fn check_weight(&self, head: &OpCall) -> Result<()> {
        ensure!(
            self.levels[&head.args[1]] <= self.levels[&head.args[0]],
            "its weight may depend on their results"
        );
        Ok(())
    }

    /// The scope that `call` cannot leave because of its operands other than `input`.
    fn home(&self, call: &OpCall, input: ExprId) -> Option<ScopeId> {
        call.args.iter().any(|arg| *arg != input && self.local.contains(arg)).then(|| self.scopes.of(call.id))
    }

    fn branch(&self, b: &Builder, head: &OpCall) -> Branch {
        let (level, home) = (self.levels[&head.id], self.home(head, head.args[0]));
        let follower = |last: &OpCall| {
            let &[only] = self.callers.get(&last.id)?.as_slice() else { return None };
            let call = b.op_call(only).filter(|call| call.op.fusion <= Fusion::Broadcast)?;
            let operands_are_ready = call.args.iter().all(|arg| *arg == last.id || self.levels[arg] < level);
            (operands_are_ready && [None, home].contains(&self.home(&call, last.id))).then_some(call)
        };
        std::iter::successors(Some(head.clone()), follower).collect()
    }
}
