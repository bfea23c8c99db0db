//! The hash behind the shuffled agent order. It gives the same ring on every machine.

/// Where the agent `name` lies on the ring.
pub(super) fn ring_position(seed: u64, name: &str) -> u64 {
    let words = name.as_bytes().chunks(8).map(|chunk| {
        chunk
            .iter()
            .rev()
            .fold(0, |word, &byte| word << 8 | u64::from(byte))
    });
    words
        .chain([name.len() as u64])
        .fold(mix(seed), |hash, word| mix(hash ^ word))
}

/// Where on the ring a pass starts.
pub(super) fn pass_start(seed: u64, cycle: u64, pass: u64) -> u64 {
    mix(mix(mix(seed) ^ cycle) ^ pass)
}

/// One step of `SplitMix64`.
pub(crate) fn mix(state: u64) -> u64 {
    let z = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ (z >> 31)
}
