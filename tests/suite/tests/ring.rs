//! The `shuffled` order follows the function `H` and the test vectors in the manual.

use offerwheel::{Agent, Allocator, Config, Framework, Quota, Result, Time};
use offerwheel_tests::{agent_position, pass_start};

const RULES: &str = include_str!("../../../docs/rules.md");

#[test]
fn the_manual_lists_the_values_of_h() {
    let names = [
        (0, "a"),
        (0, "node-001"),
        (0, "rack-7.node-12"),
        (42, "a"),
        (42, "nœud"),
    ];
    let positions =
        names.map(|(seed, name)| (format!("{seed}, {name:?}"), agent_position(seed, name)));
    let starts = [(0, 1, 1), (0, 1, 2), (42, 1000, 2)].map(|(seed, cycle, pass)| {
        (
            format!("{seed}, {cycle}, {pass}"),
            pass_start(seed, cycle, pass),
        )
    });
    for (arguments, value) in positions.into_iter().chain(starts) {
        let row = format!("| `H({arguments})` | `{value:#018x}` |");
        assert!(RULES.contains(&row), "the manual lacks {row}");
    }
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
