//! Agents that are set apart, by taints or by `avoid_unused`.

use offerwheel::{Agent, AgentOrder, Config, Reason, Request, Task};

use super::world::{NO_OFFERS, World, in_every_order, parse};

fn tainted() -> Agent {
    Agent::new("tainted", parse("gpus:8")).taints(["serving"])
}

fn tolerant(request: Request) -> Request {
    request.tolerates(["serving"])
}

#[test]
fn a_tainted_agent_serves_only_those_who_tolerate_it() {
    in_every_order(&[], |world| {
        world.add(tainted());
        world.ask("a", "gpus:1", 8);
        world.ask_with("b", "gpus:1", 2, tolerant);
        assert_eq!(world.offers(), ["tainted b gpus:2"]);
    });
}

#[test]
fn a_tainted_agent_is_no_headroom_and_stays_usable() {
    in_every_order(&["gpus:8"], |world| {
        world.add(tainted());
        world.set_quota("away", "gpus:8", "");
        world.ask("a", "gpus:1", 99);
        assert_eq!(world.offers(), NO_OFFERS);
        assert_eq!(world.why("a", "gpus:1"), Reason::Headroom);

        world.ask_with("b", "gpus:1", 99, tolerant);
        assert_eq!(world.offers(), ["tainted b gpus:8"]);
        world.ask("away", "gpus:8", 1);
        assert_eq!(world.offers(), ["a1 away gpus:8"]);
    });
}

#[test]
fn a_gang_on_both_kinds_of_agent_meets_its_guarantee_where_that_was_kept() {
    in_every_order(&["gpus:4"], |world| {
        world.add(tainted());
        world.add(Agent::new("untainted", parse("gpus:9")));
        world.set_quota("a", "gpus:6", "");
        world.ask_with("a", "gpus:6", 2, |request| tolerant(request.gang(true)));
        world.ask("b", "gpus:4", 1);
        let offers = ["a1 b gpus:4", "tainted a gpus:6", "untainted a gpus:6"];
        assert_eq!(world.offers(), offers);
    });
}

/// `pack` alone would fill the busier agent's cpus, and strand three gpus.
#[test]
fn cpu_tasks_keep_off_gpu_agents_while_others_have_room() {
    let config = Config::default().agent_order(AgentOrder::Pack);
    let mut world = World::with(
        config.avoid_unused(["gpus"]),
        &["cpus:16;gpus:4", "cpus:16"],
    );
    world.run("v", "a1", Task::new(0, parse("cpus:2;gpus:1")));
    world.ask("u", "cpus:2", 9);
    assert_eq!(world.offers(), ["a1 u cpus:2", "a2 u cpus:16"]);
}
