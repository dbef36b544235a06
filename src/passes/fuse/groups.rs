//! Decides what fuses. A node joins its post-dominator, together with all nodes between the two, if the
//! pattern kinds on the way allow it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::Graph;
use crate::ir::{DisjointSets, PostDominators};
use crate::ops::Fusion;

#[derive(Clone, Copy)]
pub struct Limits {
    pub nodes: usize,
    /// 0 for no limit.
    pub args: usize,
}

/// Why a node did not join its post-dominator.
#[derive(Clone, Copy)]
pub enum Obstacle {
    /// It is opaque or a reduction, and these never join a user.
    OwnKind,
    /// Fusion does not look through this user.
    HeldBy(usize),
    /// Its users never meet again.
    Diverges,
    /// The post-dominator is a tuple that no injective operator has taken in.
    Tuple,
    /// This user, on the way, takes its operand in a manner that is too complex.
    Use(usize, Fusion),
    /// The group of this node, on the way, is too complex.
    Group(usize),
    TooManyNodes,
    TooManyArgs,
}

/// Anchors such as convolutions go first, so that they get the elementwise calls that follow them.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Anchors,
    Injective,
    TupleFields,
}

/// The most complex kinds that a node may fuse across.
struct Tolerance {
    uses: Fusion,
    between: Fusion,
    sink: Fusion,
}

/// As in TVM, a node keeps the totals that it had when it last named a group.
#[derive(Clone, Copy)]
struct Totals {
    kind: Fusion,
    anchor: Option<usize>,
    nodes: usize,
    args: usize,
}

pub struct Groups<'a> {
    graph: &'a Graph,
    pub limits: Limits,
    pub dominators: PostDominators,
    pub obstacles: Vec<Option<Obstacle>>,
    sets: DisjointSets,
    totals: Vec<Totals>,
    /// By user, the nodes that wait until its arguments can be counted.
    postponed: FxHashMap<usize, Vec<usize>>,
}

impl<'a> Groups<'a> {
    /// Each node starts in a group of its own.
    pub fn new(graph: &'a Graph, limits: Limits) -> Groups<'a> {
        let nodes = graph.nodes.iter();
        let users =
            nodes.clone().map(|node| if node.held_by.is_some() { Vec::new() } else { node.users.clone() });
        let totals = nodes.enumerate().map(|(index, node)| Totals {
            kind: node.kind,
            anchor: (node.kind == Fusion::OutElementwiseFusable).then_some(index),
            nodes: 1,
            args: node.arg_count,
        });
        Groups {
            graph,
            limits,
            dominators: PostDominators::new(&users.collect::<Vec<_>>()),
            obstacles: vec![None; graph.nodes.len()],
            sets: DisjointSets::new(graph.nodes.len()),
            totals: totals.collect(),
            postponed: FxHashMap::default(),
        }
    }

    /// The last node of the group, which gives its result.
    pub fn root(&self, node: usize) -> usize {
        self.sets.find(node)
    }

    /// The one complex operator that the group of `node` is built around.
    pub fn anchor(&self, node: usize) -> Option<usize> {
        self.group(node).anchor
    }

    fn group(&self, node: usize) -> Totals {
        self.totals[self.root(node)]
    }

    pub fn fuse(&mut self) {
        for phase in [Phase::Anchors, Phase::Injective, Phase::TupleFields] {
            for node in 0..self.totals.len() {
                self.resume_postponed(node);
                if let Err(obstacle) = self.try_to_join(node, phase) {
                    self.obstacles[node] = Some(obstacle);
                }
            }
        }
    }

    fn try_to_join(&mut self, node: usize, phase: Phase) -> Result<(), Obstacle> {
        if matches!(self.totals[node].kind, Fusion::Opaque | Fusion::Reduce) {
            return Err(Obstacle::OwnKind);
        }
        let no_sink = self.graph.nodes[node].held_by.map_or(Obstacle::Diverges, Obstacle::HeldBy);
        let sink = self.dominators.nearest(node).ok_or(no_sink)?;
        if self.root(node) == self.root(sink) {
            return Ok(());
        }
        let Some(tolerance) = self.tolerance(node, sink, phase)? else { return Ok(()) };
        let members = self.members(node, sink)?;
        self.check_kinds(&members, sink, &tolerance)?;
        match self.check_args(node)? {
            Some(user) => {
                self.postponed.entry(user).or_default().push(node);
                Err(Obstacle::TooManyArgs)
            }
            None => {
                self.join(&members, sink);
                Ok(())
            }
        }
    }

    /// `None` if it is not this node's turn.
    fn tolerance(&self, node: usize, sink: usize, phase: Phase) -> Result<Option<Tolerance>, Obstacle> {
        use Fusion::*;
        let injective = Tolerance { uses: Opaque, between: Injective, sink: Injective };
        let into_tuple = self.totals[sink].kind == Tuple;
        Ok(match (self.totals[node].kind, phase) {
            (kind, Phase::TupleFields) => {
                (kind <= Injective && into_tuple && self.group(sink).kind <= Injective).then_some(injective)
            }
            _ if into_tuple => return Err(Obstacle::Tuple),
            (Elementwise | Broadcast, _) => {
                Some(Tolerance { uses: Reduce, between: Injective, sink: OutElementwiseFusable })
            }
            (OutElementwiseFusable, Phase::Anchors) => {
                Some(Tolerance { uses: Elementwise, between: Broadcast, sink: Broadcast })
            }
            (Injective | Tuple, Phase::Injective) => Some(injective),
            _ => None,
        })
    }

    /// `node`, and then all nodes between it and `sink`. The limit on nodes bounds this walk.
    fn members(&self, node: usize, sink: usize) -> Result<Vec<usize>, Obstacle> {
        let mut members = vec![node];
        let mut seen = FxHashSet::default();
        let mut count = self.group(sink).nodes + self.totals[node].nodes;
        let mut next = 0;
        while let Some(&member) = members.get(next) {
            next += 1;
            for &user in &self.graph.nodes[member].users {
                if user != sink && seen.insert(user) {
                    members.push(user);
                    count = count.saturating_add(self.totals[user].nodes);
                }
                if count > self.limits.nodes {
                    return Err(Obstacle::TooManyNodes);
                }
            }
        }
        Ok(members)
    }

    fn check_kinds(&self, members: &[usize], sink: usize, tolerance: &Tolerance) -> Result<(), Obstacle> {
        let mut uses = members.iter().filter_map(|&member| self.graph.nodes[member].hardest_use);
        if let Some((kind, user)) = uses.find(|&(kind, _)| kind > tolerance.uses) {
            return Err(Obstacle::Use(user, kind));
        }
        let between = members[1..].iter().map(|&member| (member, tolerance.between));
        match between.chain([(sink, tolerance.sink)]).find(|&(node, most)| self.group(node).kind > most) {
            Some((node, _)) => Err(Obstacle::Group(node)),
            None => Ok(()),
        }
    }

    fn join(&mut self, members: &[usize], sink: usize) {
        let into = self.root(sink);
        for &member in members {
            let from = self.root(member);
            if from == into {
                continue;
            }
            let (added, group) = (self.totals[from], &mut self.totals[into]);
            group.nodes += added.nodes;
            group.args += added.args;
            if added.anchor.is_some() {
                group.anchor = added.anchor;
                group.kind = group.kind.max(added.kind);
            }
            self.sets.merge(from, into);
        }
    }

    /// Gives the user whose arguments cannot be counted yet, if there is one.
    fn check_args(&self, node: usize) -> Result<Option<usize>, Obstacle> {
        let room = self.room_for_args(node);
        let mut undecided = None;
        for &user in self.graph.nodes[node].users.iter().filter(|_| room > 0) {
            let mut uncounted = Vec::new();
            if self.count_args(user, &mut uncounted) > room {
                return Err(Obstacle::TooManyArgs);
            }
            undecided = if uncounted.is_empty() { undecided } else { Some(user) };
        }
        Ok(undecided)
    }

    /// What the limit leaves after the results.
    fn room_for_args(&self, node: usize) -> usize {
        let results =
            self.graph.nodes[node].users.iter().map(|&user| 1 + self.graph.nodes[user].unknown_sizes);
        self.limits.args.saturating_sub(results.sum())
    }

    /// The arguments of `node` and of its operands' groups. Operands that have none yet go to `uncounted`.
    fn count_args(&self, node: usize, uncounted: &mut Vec<usize>) -> usize {
        let mut seen = FxHashSet::from_iter([self.root(node)]);
        let mut count = self.totals[node].args;
        for &operand in self.graph.nodes[node].computed_operands.iter().take(self.limits.nodes) {
            if seen.insert(self.root(operand)) {
                count += self.group(operand).args;
                uncounted.extend((self.group(operand).args == 0).then_some(operand));
            }
        }
        count
    }

    fn resume_postponed(&mut self, user: usize) {
        for node in self.postponed.remove(&user).unwrap_or_default() {
            let mut uncounted = vec![user];
            let counts =
                std::iter::from_fn(|| uncounted.pop().map(|next| self.count_args(next, &mut uncounted)));
            let fits = counts.take(self.limits.nodes).sum::<usize>() <= self.room_for_args(user);
            if let Some(sink) =
                self.dominators.nearest(node).filter(|&sink| fits && self.totals[sink].anchor.is_none())
                && let Ok(members) = self.members(node, sink)
            {
                self.join(&members, sink);
            }
        }
    }
}
