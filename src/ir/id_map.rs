//! The id of a node, and side tables keyed by it.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasherDefault, Hasher};

/// A child's id is always less than its parent's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ExprId(pub u32);

impl ExprId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub type IdMap<T> = HashMap<ExprId, T, BuildHasherDefault<IdHasher>>;
pub type IdSet = HashSet<ExprId, BuildHasherDefault<IdHasher>>;

/// Keeps neighbouring ids in neighbouring buckets. Walks visit nodes nearly in order, and a table of 100,000
/// scattered ones would miss the cache at each.
#[derive(Default)]
pub struct IdHasher(u32);

impl Hasher for IdHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |id, &byte| id.rotate_left(8) ^ u32::from(byte));
    }

    #[inline]
    fn write_u32(&mut self, id: u32) {
        self.0 = id;
    }

    /// The table takes a bucket from the low bits of a word, and a tag from the top seven.
    #[inline]
    fn finish(&self) -> u64 {
        const NEIGHBOURS: u32 = 16;
        const MIXER: u32 = 0x9e37_79b9;
        const TAG: u32 = 0x7f << 25;
        let bucket = (self.0 & !(NEIGHBOURS - 1)).wrapping_mul(MIXER) | (self.0 % NEIGHBOURS);
        let word = u64::from(self.0.wrapping_mul(MIXER) & TAG | bucket & !TAG);
        word << 32 | word
    }
}
