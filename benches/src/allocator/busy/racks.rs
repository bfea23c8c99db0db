//! Gangs of whole agents in a cluster of racks. An operation is a cycle.

use offerwheel::{Agent, Config, Request, Resources};

use super::site::{Site, Team, Work};
use crate::Stopwatch;
use crate::allocator::setup::parse;

const RACK_SIZE: usize = 40;
const GPUS_EACH: usize = 8;
const GANG_SIZE: usize = 16;

/// Where the tasks of a gang may go.
#[derive(Clone, Copy)]
pub(super) enum Reach {
    Anywhere,
    OneRack,
}

/// One gang after another is placed and ends, while half the agents, at random, are partly in use.
pub(super) fn place(agents: usize, reach: Reach, watch: &Stopwatch) -> Work {
    let mut site = Site::new(Config::default(), watch);
    let teams = site.add_teams();
    add_racks(&mut site, agents, &teams, &[0, 0, 0, 0, 1, 2, 4, GPUS_EACH]);
    let mut place_one = |key, round: fn(&mut Site<'_>) -> usize| {
        site.request(&teams[0], gang(key, reach));
        assert_eq!(round(&mut site), GANG_SIZE);
        site.release_last_round();
    };
    // The first cycle takes in the new agents, which is no part of placing a gang.
    place_one(0, |site| site.round());
    for key in 1..=100 {
        place_one(key, |site| site.timed_round());
    }
    site.work
}

/// Tasks end in a full cluster, behind gangs that each want one rack. None comes to fit.
pub(super) fn queue(agents: usize, gangs: usize, watch: &Stopwatch) -> Work {
    let mut site = Site::new(Config::default(), watch);
    let teams = site.add_teams();
    // Each task has a whole agent, so each that ends makes a place for every gang.
    add_racks(&mut site, agents, &teams, &[GPUS_EACH]);
    for (key, team) in (0..gangs as u64).zip(teams.iter().cycle()) {
        site.request(team, gang(key, Reach::OneRack));
    }
    assert_eq!(site.round(), 0);
    for _ in 0..15 {
        site.release(5);
        assert_eq!(site.timed_round(), 0);
    }
    site.work
}

fn gang(key: u64, reach: Reach) -> Request {
    let whole_agent = parse(&format!("gpus:{GPUS_EACH}"));
    let request = Request::new(key, whole_agent, GANG_SIZE as u64).gang(true);
    match reach {
        Reach::Anywhere => request,
        Reach::OneRack => request.within("rack"),
    }
}

/// On each agent, a task has a number of gpus that is picked from `in_use`, unless that is 0.
fn add_racks(site: &mut Site<'_>, agents: usize, owners: &[Team], in_use: &[usize]) {
    let shape = |gpus| parse::<Resources>(&format!("gpus:{gpus}"));
    let total = shape(GPUS_EACH);
    for index in 0..agents {
        let rack = parse(&format!("rack:rack-{}", index / RACK_SIZE));
        let mut agent = Agent::new(format!("agent-{index}"), total.clone()).attributes(rack);
        if let gpus @ 1.. = *site.pick(in_use) {
            let (owner, task) = (site.pick(owners), site.task(&shape(gpus)));
            agent = agent.task(owner.runs(task));
        }
        site.add_busy_agent(agent);
    }
}
