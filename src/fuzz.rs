//! What the fuzz targets share. They are the tests named `fuzz_*`.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

/// A short run with a fixed seed, unless `PROPTEST_CASES` and `PROPTEST_RNG_SEED` say otherwise.
pub fn config() -> ProptestConfig {
    let mut config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    config
}

/// One of the `originals`, after a few edits.
pub fn damaged(originals: Vec<Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    let edits = prop::collection::vec(any::<(u8, Index, Index, u8)>(), 1..5);
    (select(originals), edits).prop_map(|(mut bytes, edits)| {
        for (kind, place, other, byte) in edits {
            let (place, other) = (place.index(bytes.len() + 1), other.index(bytes.len() + 1));
            let length = usize::from(byte % 16);
            let short = |start: usize| start..bytes.len().min(start + length);
            let (range, replacement) = match kind % 16 {
                0 => (place..bytes.len(), Vec::new()),
                1 | 2 => (short(place), Vec::new()),
                3 | 4 => (place..place, bytes[short(other)].to_vec()),
                5 => (place..place, vec![b'9'; 2 * length]),
                6 | 7 => (short(place), vec![0xff; short(place).len()]),
                8 => (short(place), vec![0; short(place).len()]),
                9..12 => (place..bytes.len().min(place + 1), bytes.get(other).copied().into_iter().collect()),
                _ => (place..bytes.len().min(place + 1), vec![byte]),
            };
            bytes.splice(range, replacement);
        }
        bytes
    })
}
