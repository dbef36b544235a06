//! Forests over numbered nodes: common ancestors, post-dominators and disjoint sets.

use std::cell::Cell;

/// Nodes are numbered in the order that they were added. Queries take logarithmic time, because each node
/// also links to a far ancestor (Myers' skew-binary jump pointers).
#[derive(Default)]
pub struct Forest {
    nodes: Vec<Link>,
}

#[derive(Clone, Copy)]
struct Link {
    /// A root is its own parent.
    parent: usize,
    jump: usize,
    depth: usize,
}

impl Forest {
    pub fn add(&mut self, parent: Option<usize>) -> usize {
        let node = self.nodes.len();
        self.nodes.push(match parent {
            None => Link { parent: node, jump: node, depth: 0 },
            Some(parent) => {
                let near = self.nodes[parent];
                let far = self.nodes[near.jump];
                let equal_spans = near.depth - far.depth == far.depth - self.nodes[far.jump].depth;
                Link { parent, jump: if equal_spans { far.jump } else { parent }, depth: near.depth + 1 }
            }
        });
        node
    }

    pub fn parent(&self, node: usize) -> Option<usize> {
        Some(self.nodes[node].parent).filter(|&parent| parent != node)
    }

    /// The deepest node that is `a` or above it, and also `b` or above it.
    pub fn common_ancestor(&self, a: usize, b: usize) -> Option<usize> {
        let depth = self.nodes[a].depth.min(self.nodes[b].depth);
        let (mut a, mut b) = (self.ancestor_at(a, depth), self.ancestor_at(b, depth));
        while a != b {
            let jumps = (self.nodes[a].jump, self.nodes[b].jump);
            let parents = (self.parent(a)?, self.parent(b)?);
            (a, b) = if jumps.0 == jumps.1 { parents } else { jumps };
        }
        Some(a)
    }

    fn ancestor_at(&self, mut node: usize, depth: usize) -> usize {
        while self.nodes[node].depth > depth {
            let Link { parent, jump, .. } = self.nodes[node];
            node = if self.nodes[jump].depth >= depth { jump } else { parent };
        }
        node
    }
}

/// For each node of a dataflow graph, the nearest node through which all of its uses pass.
pub struct PostDominators {
    /// Holds the nodes from last to first.
    forest: Forest,
    last: usize,
}

impl PostDominators {
    /// `users[node]` lists later nodes only. A node without users has no post-dominator.
    pub fn new(users: &[Vec<usize>]) -> PostDominators {
        let last = users.len().saturating_sub(1);
        let mut forest = Forest::default();
        for users in users.iter().rev() {
            let mut users = users.iter().map(|user| last - user);
            let parent =
                users.next().and_then(|first| users.try_fold(first, |a, b| forest.common_ancestor(a, b)));
            forest.add(parent);
        }
        PostDominators { forest, last }
    }

    pub fn nearest(&self, node: usize) -> Option<usize> {
        self.forest.parent(self.last - node).map(|parent| self.last - parent)
    }

    /// Whether every use of `node` passes through `sink`, or `node` is `sink`.
    pub fn dominates(&self, sink: usize, node: usize) -> bool {
        self.forest.common_ancestor(self.last - sink, self.last - node) == Some(self.last - sink)
    }
}

/// Union-find in which the caller chooses the member that names a set.
#[derive(Default)]
pub struct DisjointSets {
    parents: Vec<Cell<usize>>,
}

impl DisjointSets {
    pub fn new(count: usize) -> DisjointSets {
        DisjointSets { parents: (0..count).map(Cell::new).collect() }
    }

    pub fn add(&mut self) -> usize {
        self.parents.push(Cell::new(self.parents.len()));
        self.parents.len() - 1
    }

    pub fn find(&self, mut member: usize) -> usize {
        while self.parents[member].get() != member {
            let grandparent = self.parents[self.parents[member].get()].get();
            self.parents[member].set(grandparent);
            member = grandparent;
        }
        member
    }

    /// The joined set keeps the name of `into`'s.
    pub fn merge(&mut self, from: usize, into: usize) {
        self.parents[self.find(from)].set(self.find(into));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_same_ancestors_as_a_plain_walk() {
        let mut forest = Forest::default();
        for node in 0..120_usize {
            forest.add((node % 70 != 0).then(|| node - 1 - (node * 7 % 3).min(node - 1)));
        }
        let line = |node| std::iter::successors(Some(node), |&node| forest.parent(node)).collect::<Vec<_>>();
        for a in 0..120 {
            for b in 0..120 {
                let above_b = line(b);
                assert_eq!(forest.common_ancestor(a, b), line(a).into_iter().find(|n| above_b.contains(n)));
            }
        }
    }

    #[test]
    fn a_diamond_is_dominated_by_its_join() {
        let dominators = PostDominators::new(&[vec![1, 2], vec![3], vec![3], vec![4], vec![]]);
        assert_eq!(dominators.nearest(0), Some(3));
        assert_eq!(dominators.nearest(4), None);
        assert!(dominators.dominates(4, 0) && !dominators.dominates(1, 0));
    }
}
