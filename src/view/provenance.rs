//! What a node came from and what it became, from stage to stage.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use tsify::Tsify;

use crate::ir::{Arena, ExprId, IdMap, IdSet, Step, post_order};
use crate::pipeline::{Pipeline, Stage};

/// The work of one pass: the stage that it read, and the one that it made.
#[derive(Clone, Copy)]
pub struct Transition<'a> {
    arena: &'a Arena,
    before: &'a Stage,
    after: &'a Stage,
}

impl<'a> Transition<'a> {
    /// `None` for the first stage, which no pass made.
    pub fn into_stage(pipeline: &'a Pipeline, stage: usize) -> Option<Transition<'a>> {
        let before = pipeline.stages.get(stage.checked_sub(1)?)?;
        Some(Transition { arena: &pipeline.arena, before, after: pipeline.stages.get(stage)? })
    }

    /// The step that made `id` during this pass.
    fn step(&self, id: ExprId) -> Option<&'a Arc<Step>> {
        self.arena.origin(id).step.as_ref().filter(|_| !self.before.types.contains_key(&id))
    }

    /// The rule that wrote `id`; `None` if the pass kept it, or only copied it because a child changed.
    pub fn rule(&self, mut id: ExprId) -> Option<&'static str> {
        loop {
            let step = self.step(id)?;
            if !step.rule.is_empty() {
                return Some(step.rule);
            }
            id = *step.from.first().filter(|&&from| from < id)?;
        }
    }

    /// Maps every node that `nodes` came from, those made and dropped on the way included, to the first of
    /// `nodes` that came from it.
    fn ancestry(&self, nodes: &[ExprId]) -> IdMap<ExprId> {
        let mut heirs: IdMap<_> = nodes.iter().map(|&node| (node, node)).collect();
        // Many nodes can share a step that lists many nodes.
        let mut followed = FxHashSet::default();
        for &heir in nodes {
            let mut stack = vec![heir];
            while let Some(id) = stack.pop() {
                heirs.entry(id).or_insert(heir);
                if let Some(step) = self.step(id).filter(|step| followed.insert(Arc::as_ptr(step))) {
                    stack.extend(&step.from);
                }
            }
        }
        heirs
    }

    /// For each node of either stage, a node of the later one that best stands for it.
    pub fn heirs(&self) -> IdMap<ExprId> {
        let mut nodes = post_order(self.arena, &self.after.module.roots());
        nodes.reverse();
        let mut heirs = self.ancestry(&nodes);
        let replaced = self.after.successors.iter().filter_map(|(&old, new)| Some((old, *heirs.get(new)?)));
        for (old, heir) in replaced.collect::<Vec<_>>() {
            heirs.entry(old).or_insert(heir);
        }
        // A node that left no trace, such as the operand of a folded call, goes with its user.
        for user in post_order(self.arena, &self.before.module.roots()).into_iter().rev() {
            let Some(&heir) = heirs.get(&user) else { continue };
            for child in self.arena[user].children() {
                heirs.entry(child).or_insert(heir);
            }
        }
        heirs
    }

    fn origins(&self, nodes: &[ExprId]) -> Vec<ExprId> {
        let origins = self.ancestry(nodes).into_keys().filter(|id| self.before.types.contains_key(id));
        origins.collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn descendants(&self, nodes: &[ExprId]) -> Vec<ExprId> {
        let mut reached: IdSet = nodes.iter().copied().collect();
        let mut step_is_reached = FxHashMap::default();
        let newest = self.after.types.keys().max().map_or(0, |id| id.0);
        let mut descendants = Vec::new();
        // A node is made after those that it came from, so one sweep finds all.
        for id in (0..=newest).map(ExprId) {
            if let Some(step) = self.step(id)
                && *step_is_reached
                    .entry(Arc::as_ptr(step))
                    .or_insert_with(|| step.from.iter().any(|from| reached.contains(from)))
            {
                reached.insert(id);
            }
            if reached.contains(&id) && self.after.types.contains_key(&id) {
                descendants.push(id);
            }
        }
        descendants
    }
}

#[derive(Serialize, Tsify)]
pub struct TracedStage {
    pub nodes: Vec<u32>,
    /// What the nodes are, each name once: "qnn.conv2d", "a constant".
    pub names: Vec<String>,
    /// The rules of this stage's pass that wrote them.
    pub rules: Vec<String>,
}

/// Follows some nodes of one stage back to the first stage and on to the last.
pub fn trace(pipeline: &Pipeline, stage: usize, nodes: Vec<ExprId>) -> Vec<TracedStage> {
    let mut related = vec![nodes];
    for transition in (0..=stage).rev().filter_map(|later| Transition::into_stage(pipeline, later)) {
        related.push(transition.origins(&related[related.len() - 1]));
    }
    related.reverse();
    for transition in (stage + 1..).map_while(|later| Transition::into_stage(pipeline, later)) {
        related.push(transition.descendants(&related[related.len() - 1]));
    }
    let describe = |(stage, nodes): (usize, &Vec<ExprId>)| {
        let transition = Transition::into_stage(pipeline, stage);
        TracedStage {
            nodes: nodes.iter().map(|id| id.0).collect(),
            names: distinct(&mut nodes.iter().map(|&id| pipeline.arena.describe(id))),
            rules: distinct(&mut nodes.iter().filter_map(|&id| Some(transition?.rule(id)?.to_string()))),
        }
    };
    related.iter().enumerate().map(describe).collect()
}

fn distinct(names: &mut dyn Iterator<Item = String>) -> Vec<String> {
    let mut seen = FxHashSet::default();
    names.filter(|name| seen.insert(name.clone())).collect()
}
