//! Joins each region to the regions of its target that feed it, unless one of them also reaches it by way of
//! another target: the joined region would need its own result.

use rustc_hash::FxHashSet;

use super::names::describe_call;
use super::regions::{HOST, Mark, Regions, mark_at};
use crate::diagnostic::Result;
use crate::ir::{Arena, DisjointSets, Expr, ExprId, IdSet, Module};
use crate::passes::Settings;
use crate::rewrite::{Builder, Remark, map_functions, transform};

pub fn merge_compiler_regions(b: &mut Builder, module: &Module, _: &Settings) -> Result<Module> {
    let result = map_functions(b, module, &mut |b, root| {
        let regions = Regions::find(b, root);
        let Merger { groups, remarks, .. } = Merger::run(b, &regions, root);
        b.remarks.extend(remarks);
        let group_of = |id| regions.of(id).map(|region| groups.find(region));
        transform(b, root, "merge", &mut |b, old, new, mapping| {
            let Some((Mark::Begin, _, end)) = mark_at(b, old) else { return Ok(new) };
            Ok(match mark_at(b, end) {
                Some((Mark::End, _, value)) if group_of(old) == group_of(end) => mapping.get(value),
                _ => new,
            })
        })
    })?;
    if b.remarks.is_empty() {
        b.remark(Remark::missed(
            None,
            "No offloaded region has a neighbour to merge with. AnnotateTarget makes the regions.",
        ));
    }
    Ok(result)
}

/// Whether MergeCompilerRegions would join any offloaded regions under `root`.
pub fn would_merge(arena: &Arena, root: ExprId) -> bool {
    Merger::run(arena, &Regions::find(arena, root), root).has_merged
}

/// What was known when a region's turn came. TVM keeps, for each region, the set of all regions that it must
/// not join, which takes quadratic time and memory. These records hold the same facts as a graph.
#[derive(Clone, Default)]
struct Turn {
    /// From 1, or 0 if it is yet to come.
    time: usize,
    /// The groups that fed the region, each by the name that it had then.
    feeders: Vec<usize>,
    /// Those of them that have another target.
    foreign_feeders: Vec<usize>,
    /// The last answer to "does this group reach here by way of another target, and through which region?"
    known: Option<(usize, Option<usize>)>,
}

struct Merger<'a> {
    arena: &'a Arena,
    regions: &'a Regions,
    /// Merged regions, named after the one whose turn came last.
    groups: DisjointSets,
    turns: Vec<Turn>,
    /// For each group, when it first fed another target. No detour is older.
    first_exit: Vec<usize>,
    has_merged: bool,
    remarks: Vec<Remark>,
}

impl<'a> Merger<'a> {
    fn run(arena: &'a Arena, regions: &'a Regions, root: ExprId) -> Merger<'a> {
        let count = regions.list.len();
        let mut merger = Merger {
            arena,
            regions,
            groups: DisjointSets::new(count),
            turns: vec![Turn::default(); count],
            first_exit: vec![usize::MAX; count],
            has_merged: false,
            remarks: Vec::new(),
        };
        for (id, time) in regions.schedule(arena, root).order.into_iter().zip(1..) {
            if let (Some((Mark::End, ..)), Some(region)) = (mark_at(arena, id), regions.of(id))
                && merger.turns[region].time == 0
            {
                merger.take_turn(region, time);
            }
        }
        merger
    }

    fn target(&self, region: usize) -> &'a str {
        &self.regions.list[region].target
    }

    fn group_of(&self, id: ExprId) -> Option<usize> {
        self.regions.of(id).map(|region| self.groups.find(region)).filter(|&group| self.turns[group].time > 0)
    }

    fn take_turn(&mut self, region: usize, time: usize) {
        let mut turn = Turn { time, ..Turn::default() };
        let mut direct = Vec::new();
        let mut seen = FxHashSet::default();
        for value in self.regions.list[region].begins.iter().flat_map(|&begin| self.arena[begin].children()) {
            match self.group_of(value) {
                Some(group) => direct.extend(seen.insert(group).then_some((group, value))),
                None => turn.feeders.extend(self.groups_behind_if(value)),
            }
        }
        turn.feeders.extend(direct.iter().map(|&(group, _)| group));

        let mut joining = Vec::new();
        for (group, value) in direct {
            if self.target(group) != self.target(region) {
                turn.foreign_feeders.push(group);
                self.first_exit[group] = self.first_exit[group].min(time);
                self.remark_on_border(region, group);
            } else {
                let detour = self.detour(group, &turn.feeders);
                match detour {
                    Some(_) => turn.known = Some((group, detour)),
                    None => joining.push(group),
                }
                self.remark_on_neighbour(region, value, detour);
            }
        }
        for group in joining {
            self.first_exit[region] = self.first_exit[region].min(self.first_exit[group]);
            self.groups.merge(group, region);
            self.has_merged |= self.target(region) != HOST;
        }
        self.turns[region] = turn;
    }

    /// An `if` is in no region, but passes on what is known of its condition and branches.
    fn groups_behind_if(&self, value: ExprId) -> Vec<usize> {
        let (mut groups, mut pending, mut seen) = (Vec::new(), vec![value], IdSet::default());
        while let Some(id) = pending.pop() {
            groups.extend(self.group_of(id));
            if matches!(self.arena[id], Expr::If { .. }) && seen.insert(id) {
                pending.extend(self.arena[id].children());
            }
        }
        groups
    }

    /// A region of another target that `group` feeds and that leads to one of `feeders`.
    fn detour(&mut self, group: usize, feeders: &[usize]) -> Option<usize> {
        if self.first_exit[group] == usize::MAX {
            return None;
        }
        let is_group = |other| self.groups.find(other) == group;
        let (mut pending, mut seen) = (feeders.to_vec(), FxHashSet::default());
        while let Some(region) = pending.pop() {
            let turn = &self.turns[region];
            if turn.time < self.first_exit[group] || is_group(region) || !seen.insert(region) {
                continue;
            }
            match turn.known.filter(|&(asked, _)| is_group(asked)) {
                Some((_, Some(detour))) => return Some(detour),
                Some((_, None)) => {}
                None if turn.foreign_feeders.iter().copied().any(is_group) => return Some(region),
                None => pending.extend(&turn.feeders),
            }
        }
        // These all come before the group once it has merged, so the answer stays true.
        seen.into_iter().for_each(|region| self.turns[region].known = Some((group, None)));
        None
    }

    /// The node that stands for a region in a remark.
    fn subject(&self, region: usize) -> Option<ExprId> {
        self.regions.list[region].contents.first().copied()
    }

    fn place(&self, region: usize) -> &'a str {
        if self.target(region) == HOST { "the host" } else { self.target(region) }
    }

    fn remark_on_border(&mut self, region: usize, feeder: usize) {
        if let Some(node) = self
            .subject(region)
            .filter(|&node| self.target(feeder) != HOST && matches!(self.arena[node], Expr::Call(_)))
        {
            let (name, place) = (describe_call(self.arena, node), self.place(region));
            let message =
                format!("The {} region ends before {name}, which runs on {place}.", self.target(feeder));
            self.remarks.push(Remark::missed(node, message));
        }
    }

    fn remark_on_neighbour(&mut self, region: usize, value: ExprId, detour: Option<usize>) {
        let Some(node) = self.subject(region).filter(|_| self.target(region) != HOST) else { return };
        let (name, target) = (describe_call(self.arena, node), self.target(region));
        let feeder = describe_call(self.arena, self.regions.source(value));
        self.remarks.push(match detour {
            None => Remark::applied(node, format!("Merged {name} with the {target} region of {feeder}.")),
            Some(detour) => {
                let through = self.subject(detour).map_or("a value".into(), |node| describe_call(self.arena, node));
                let message = format!(
                    "Did not merge {name} with the {target} region of {feeder}: that region also reaches it through \
                     {through}, which runs on {}, so the merged region would need its own result.",
                    self.place(detour)
                );
                Remark::missed(node, message)
            }
        });
    }
}
