//! The `shuffled` order goes round a ring, which is the same on every machine.

use offerwheel::{Agent, Allocator, Config, Framework, Quota, Result, Time};
use offerwheel_tests::{agent_position, pass_start};

#[test]
fn places_on_the_ring_have_their_known_values() {
    assert_eq!(agent_position(0, "a"), 0x90ee_7ac5_8147_6b17);
    assert_eq!(agent_position(0, "node-001"), 0x82c4_7c91_f4f9_1cf7);
    assert_eq!(agent_position(0, "rack-7.node-12"), 0x26e1_d0f0_f163_7d22);
    assert_eq!(agent_position(42, "a"), 0x54f0_26f5_6eb1_5fa7);
    assert_eq!(agent_position(42, "nœud"), 0xd9d0_d949_4d4a_7145);
    assert_eq!(pass_start(0, 1, 1), 0x4653_9195_8fc6_1f13);
    assert_eq!(pass_start(0, 1, 2), 0x5def_8c1f_8a9e_3322);
    assert_eq!(pass_start(42, 1000, 2), 0x8879_8eb7_8823_6929);
}

#[test]
fn a_pass_starts_at_the_first_agent_at_or_after_its_place_on_the_ring() -> Result<()> {
    for seed in [0, 42, u64::MAX] {
        let mut allocator = Allocator::new(Config::default().seed(seed));
        let names: Vec<String> = (0..200)
            .map(|n| format!("rack-{}.nœud-{n}", n % 7))
            .collect();
        for name in &names {
            allocator.add_agent(Agent::new(name, "cpus:1".parse()?))?;
        }
        allocator.add_framework(Framework::new("web").role("web".parse()?))?;

        // Each cycle may offer one more agent, which is thus the first free one in its order.
        let mut free = names;
        for cycle in 1..=50 {
            allocator.set_quota(
                &"web".parse()?,
                Quota::new().limits(format!("cpus:{cycle}").parse()?),
            )?;
            allocator.allocate(Time::ZERO);
            let start = pass_start(seed, cycle, 2);
            free.sort_by_key(|name| agent_position(seed, name).wrapping_sub(start));
            let offered = allocator.poll_event().and_then(|event| event.agent());
            assert_eq!(offered, allocator.find_agent(&free.remove(0)));
        }
    }
    Ok(())
}
