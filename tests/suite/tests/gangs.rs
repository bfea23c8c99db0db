//! What holds for any gang in a small cluster, judged by a search that knows nothing of the rules.

use std::collections::BTreeSet;

use offerwheel::{
    Agent, AgentOrder, Allocator, Attributes, Config, Framework, Part, Request, Role, Spread, Time,
};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use crate::seeded::seeded;
use crate::values::{Size, resources};

const CASES: u32 = 2000;

#[derive(Clone, Debug)]
struct Machine {
    size: Size,
    rack: Option<u8>,
}

#[derive(Clone, Copy, Debug)]
enum Layout {
    Anywhere,
    WithinRack,
    NearRack,
    AtMostPerRack(u64),
}

#[derive(Clone, Debug)]
struct Case {
    order: AgentOrder,
    machines: Vec<Machine>,
    /// Each part's size and count.
    parts: Vec<(Size, u64)>,
    layout: Layout,
}

/// A task's part and machine.
type Placed = (usize, usize);

#[test]
fn a_gang_is_offered_whole_and_inside_its_domain_or_not_at_all() {
    check(cases(1..=3, any_layout()), |case, offered| {
        let parts = Vec::from_iter(offered.iter().map(|(part, _)| *part));
        offered.is_empty() || (parts == case.tasks() && case.allows(offered))
    });
}

#[test]
fn a_gang_of_one_shape_is_placed_whenever_it_can_be() {
    check(cases(1..=1, any_layout()), is_placed_if_possible);
}

/// `spread` never goes back on a choice, so it is left out. The others can give up, but only on
/// more machines and tasks than these.
#[test]
fn a_gang_of_several_parts_is_placed_whenever_it_can_be() {
    check(cases(2..=3, unspread_layout()), is_placed_if_possible);
}

fn is_placed_if_possible(case: &Case, offered: &[Placed]) -> bool {
    offered.is_empty() != case.can_complete(&mut Vec::new())
}

/// Checks a property of each case and what is offered for it. Many must be placed, and many not.
fn check(cases: impl Strategy<Value = Case>, holds: fn(&Case, &[Placed]) -> bool) {
    let mut runner = TestRunner::new(seeded(CASES));
    let placed = std::cell::Cell::new(0);
    let outcome = runner.run(&cases, |case| {
        let offered = case.offered();
        placed.set(placed.get() + u32::from(!offered.is_empty()));
        prop_assert!(holds(&case, &offered), "offered {offered:?}");
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));

    let placed = placed.get();
    let all = runner.config().cases;
    println!("{placed} of {all} gangs were placed");
    assert!((all / 10..=all - all / 10).contains(&placed));
}

fn cases(
    parts: std::ops::RangeInclusive<usize>,
    layout: impl Strategy<Value = Layout>,
) -> impl Strategy<Value = Case> {
    use AgentOrder::{Name, Pack, Shuffled, Spread};
    let order = prop::sample::select(vec![Name, Shuffled, Pack, Spread]);
    let machine = ([2..=10_u64, 2..=10], prop::option::weighted(0.9, 0..3_u8))
        .prop_map(|(size, rack)| Machine { size, rack });
    let machines = prop::collection::vec(machine, 2..=6);
    let parts = prop::collection::vec(([1..=5_u64, 1..=5], 1..=3_u64), parts);
    (order, machines, parts, layout).prop_map(|(order, machines, parts, layout)| Case {
        order,
        machines,
        parts,
        layout,
    })
}

fn unspread_layout() -> impl Strategy<Value = Layout> {
    prop::sample::select(vec![Layout::Anywhere, Layout::WithinRack, Layout::NearRack])
}

fn any_layout() -> impl Strategy<Value = Layout> {
    prop_oneof![3 => unspread_layout(), 1 => (1..=3_u64).prop_map(Layout::AtMostPerRack)]
}

impl Case {
    /// The tasks that one cycle offers, by part.
    fn offered(&self) -> Vec<Placed> {
        let mut allocator = Allocator::new(Config::default().agent_order(self.order));
        let agents = Vec::from_iter(self.machines.iter().enumerate().map(|(index, machine)| {
            let rack = machine.rack.map(|rack| format!("rack:{rack}"));
            let attributes: Attributes = rack.unwrap_or_default().parse().unwrap();
            let agent = Agent::new(format!("m{index}"), resources(machine.size));
            allocator.add_agent(agent.attributes(attributes)).unwrap()
        }));
        let role: Role = "team".parse().unwrap();
        let framework = Framework::new("jobs").role(role.clone()).on_request(true);
        let framework = allocator.add_framework(framework).unwrap();
        allocator.request(framework, &role, self.request()).unwrap();
        allocator.allocate(Time::ZERO);

        let mut offered = Vec::new();
        for offer in allocator.offers() {
            let machine = agents.iter().position(|id| *id == offer.agent()).unwrap();
            for fill in offer.fills() {
                assert_eq!(fill.gang_size(), Some(self.tasks().len() as u64));
                let part = fill.part().map_or(0, |name| name.as_number().unwrap());
                offered.extend((0..fill.count()).map(|_| (part as usize, machine)));
            }
        }
        offered.sort_unstable();
        offered
    }

    fn request(&self) -> Request {
        let part =
            |(name, (size, count)): (u64, &(Size, u64))| Part::new(name, resources(*size), *count);
        let request = match self.parts[..] {
            [(size, count)] => Request::new("job", resources(size), count).gang(true),
            _ => Request::of_parts("job", (0..).zip(&self.parts).map(part)),
        };
        match self.layout {
            Layout::Anywhere => request,
            Layout::WithinRack => request.within("rack"),
            Layout::NearRack => request.near(["rack"]),
            Layout::AtMostPerRack(most) => request.spread(Spread::over("rack").at_most(most)),
        }
    }

    /// The part of each task.
    fn tasks(&self) -> Vec<usize> {
        let parts = self.parts.iter().enumerate();
        (parts.flat_map(|(part, (_, count))| (0..*count).map(move |_| part))).collect()
    }

    /// Whether these tasks fit their machines and keep to the layout.
    fn allows(&self, placed: &[Placed]) -> bool {
        let fits = |&(_, machine): &Placed| {
            (0..2).all(|kind| {
                let here = placed.iter().filter(|(_, other)| *other == machine);
                let used: u64 = here.map(|(part, _)| self.parts[*part].0[kind]).sum();
                used <= self.machines[machine].size[kind]
            })
        };
        let racks = Vec::from_iter(placed.iter().map(|(_, m)| self.machines[*m].rack));
        let tasks_in = |rack| racks.iter().filter(|other| *other == rack).count() as u64;
        let keeps_layout = match self.layout {
            Layout::Anywhere | Layout::NearRack => true,
            Layout::WithinRack => !racks.contains(&None) && BTreeSet::from_iter(&racks).len() == 1,
            Layout::AtMostPerRack(most) => racks.iter().all(|r| r.is_some() && tasks_in(r) <= most),
        };
        keeps_layout && placed.iter().all(fits)
    }

    /// Whether the tasks after those `placed` can be placed too, by trying every machine for each.
    fn can_complete(&self, placed: &mut Vec<Placed>) -> bool {
        let Some(&part) = self.tasks().get(placed.len()) else {
            return true;
        };
        // Tasks of one part are alike, so only one order of them need be tried.
        let alike = placed.last().filter(|(last, _)| *last == part);
        let first = alike.map_or(0, |(_, machine)| *machine);
        (first..self.machines.len()).any(|machine| {
            placed.push((part, machine));
            let completes = self.allows(placed) && self.can_complete(placed);
            placed.pop();
            completes
        })
    }
}
