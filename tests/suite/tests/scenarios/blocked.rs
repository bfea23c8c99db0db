//! Under `hdrf`, a sibling that can take nothing does not make its parent look poor.

use offerwheel::{
    Agent, AgentOrder, Config, Constraint, Fairness, Framework, RunningTask, Subscription, Task,
};

use super::world::{World, parse};

fn hdrf(agents: &[&str]) -> World {
    let config = Config::default().fairness(Fairness::Hdrf);
    World::with(config.agent_order(AgentOrder::Name), agents)
}

fn anywhere() -> Subscription {
    Subscription::new(parse("lab/side"))
}

fn only_on_arm() -> Subscription {
    anywhere().constraints(Constraint::equals("arch", "arm").into())
}

/// Adds `lab/side`, which wants all that it can get, through requests or through plain offers.
fn add_sibling(world: &mut World, subscription: Subscription, on_request: bool) {
    let framework = Framework::new("lab/side").subscribe(subscription);
    world
        .allocator
        .add_framework(framework.on_request(on_request))
        .unwrap();
    if on_request {
        world.ask("lab/side", "cpus:1", 60);
    }
}

/// Gives `lab/side` a task of four cpus.
fn run_sibling_on(world: &mut World, agent: &str) {
    let task = Task::new(0, parse("cpus:4"));
    let task = RunningTask::new(world.framework("lab/side"), parse("lab/side"), task);
    world.allocator.add_task(world.agent(agent), task).unwrap();
}

/// The cpus that `lab/main` and `shop` get when both ask for more than there are.
fn compete(mut world: World) -> [usize; 2] {
    world.ask("lab/main", "cpus:1", 60);
    world.ask("shop", "cpus:1", 60);
    world.launch_all();
    world.counts(["lab/main", "shop"])
}

#[test]
fn a_sibling_that_no_agent_suits_is_blocked() {
    for agents in [&["cpus:40"][..], &["cpus:10"; 4]] {
        let mut world = hdrf(agents);
        add_sibling(&mut world, only_on_arm(), false);
        assert_eq!(compete(world), [20, 20], "on {agents:?}");
    }
}

#[test]
fn a_sibling_at_its_limit_is_blocked() {
    for on_request in [false, true] {
        let mut world = hdrf(&["cpus:40"]);
        add_sibling(&mut world, anywhere(), on_request);
        world.set_quota("lab/side", "", "cpus:4");
        run_sibling_on(&mut world, "a1");
        assert_eq!(compete(world), [16, 20], "on_request: {on_request}");
    }
}

#[test]
fn a_sibling_that_reaches_its_limit_within_a_pass_is_blocked_from_then_on() {
    for on_request in [false, true] {
        let mut world = hdrf(&["cpus:40"]);
        add_sibling(&mut world, anywhere(), on_request);
        world.set_quota("lab/side", "", "cpus:4");
        assert_eq!(compete(world), [16, 20], "on_request: {on_request}");
    }
}

#[test]
fn a_sibling_that_has_filled_the_only_agents_that_suit_it_is_blocked() {
    for on_request in [false, true] {
        let mut world = hdrf(&["cpus:36"]);
        let arm = Agent::new("arm", parse("cpus:4")).attributes(parse("arch:arm"));
        world.allocator.add_agent(arm).unwrap();
        add_sibling(&mut world, only_on_arm(), on_request);
        run_sibling_on(&mut world, "arm");
        assert_eq!(compete(world), [16, 20], "on_request: {on_request}");
    }
}
