//! The hash that places agents and passes on the ring.

/// `H(seed, name)`: where an agent lies.
pub fn agent_position(seed: u64, name: &str) -> u64 {
    let mut hash = mix(seed);
    for chunk in name.as_bytes().chunks(8) {
        let mut word = [0; 8];
        word[..chunk.len()].copy_from_slice(chunk);
        hash = mix(hash ^ u64::from_le_bytes(word));
    }
    mix(hash ^ name.len() as u64)
}

/// `H(seed, cycle, pass)`: where a pass starts. Cycles and passes count from 1.
pub fn pass_start(seed: u64, cycle: u64, pass: u64) -> u64 {
    mix(mix(mix(seed) ^ cycle) ^ pass)
}

fn mix(value: u64) -> u64 {
    let z = value.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ (z >> 31)
}
