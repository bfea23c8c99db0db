//! No acknowledged call is lost, none is made twice, and no resource is given twice, whatever
//! happens to the processes and the network. `load` has the checks.
//!
//! Each group begins as one node, grows, and then goes through a round for each fault, in random
//! order and random weather. The seed decides the faults, but not how they fall among the calls.
//! `OFFERWHEEL_ROUNDS` and `OFFERWHEEL_SEED` ask for a longer or another run.

use std::thread;
use std::time::Duration;

use fastrand::Rng;

use super::faults::{doze, restart, setting};
use super::group::Group;
use super::load::Load;
use super::relay::{Network, Weather};

/// The longest that a fault lasts. The others can elect a leader in half of that.
const OUTAGE_MILLIS: u64 = 2500;

/// Longer than release 0.1 waited for a silent peer before it founded a group without it.
const LATE: Duration = Duration::from_secs(5);

/// Less than the time for which replies are kept, or a retry could rightly make its calls again.
const CLOCK_STEP: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug)]
enum Fault {
    Kill,
    KillAll,
    Pause,
    Partition,
    Replace,
    ClockStep,
}

const FAULTS: [Fault; 6] = [
    Fault::Kill,
    Fault::KillAll,
    Fault::Pause,
    Fault::Partition,
    Fault::Replace,
    Fault::ClockStep,
];

#[test]
fn a_group_of_three_with_tls_and_scoped_tokens_keeps_its_word() {
    run(3, FAULTS.len(), true);
}

#[test]
fn a_group_of_five_keeps_its_word() {
    run(5, 1, false);
}

fn run(size: usize, default_rounds: usize, is_secure: bool) {
    let mut dice = Rng::with_seed(setting("OFFERWHEEL_SEED", 0));
    let mut rounds = setting("OFFERWHEEL_ROUNDS", default_rounds as u64) as usize;
    while rounds > 0 {
        let mut faults = FAULTS.repeat(2);
        faults
            .chunks_mut(FAULTS.len())
            .for_each(|deck| dice.shuffle(deck));
        faults.truncate(rounds);
        rounds -= faults.len();

        let mut trial = Trial::begin(size, is_secure, dice.fork());
        trial.grow();
        faults.into_iter().for_each(|fault| trial.round(fault));
        trial.load.finish(&trial.group);
        assert_eq!(trial.network.tap.has_read_token(), !is_secure);
    }
}

struct Trial {
    load: Load,
    group: Group,
    network: Network,
    dice: Rng,
    size: usize,
}

impl Trial {
    fn begin(size: usize, is_secure: bool, mut dice: Rng) -> Self {
        let mut group = Group::plan(size);
        if is_secure {
            group.secure();
        }
        let network = Network::between(&mut group, dice.u64(..));
        group.start_as(0, &mut group.alone(0));
        let load = Load::start(&group);
        Self {
            load,
            group,
            network,
            dice,
            size,
        }
    }

    /// The members start in any order. If the one with the data is the last, it is late.
    fn grow(&mut self) {
        self.load.await_progress();
        self.group.kill(0);
        let mut order = Vec::from_iter(0..self.size);
        self.dice.shuffle(&mut order);
        println!("growing, in the order {order:?}");
        for (started, member) in order.into_iter().enumerate() {
            match member {
                0 if started + 1 == self.size => thread::sleep(LATE),
                _ => doze(&mut self.dice, 300),
            }
            restart(&mut self.group, member, &mut self.dice);
        }
    }

    fn round(&mut self, fault: Fault) {
        self.load.await_progress();
        // Losing a disk while another is being replaced would be losing a majority.
        self.group.await_voters(self.size);
        let victim = match self.dice.u8(..3) {
            0 => self.dice.usize(..self.size),
            _ => self.group.leader(),
        };
        let mut weather = self.weather();
        println!("{fault:?} for member {victim}, with {weather:?}");
        self.network.set(weather.clone());
        doze(&mut self.dice, 500);

        let Self { group, dice, .. } = self;
        match fault {
            Fault::Kill => {
                group.kill(victim);
                doze(dice, OUTAGE_MILLIS);
                restart(group, victim, dice);
            }
            Fault::KillAll => {
                (0..self.size).for_each(|member| group.kill(member));
                (0..self.size).for_each(|member| restart(group, member, dice));
            }
            Fault::Pause => {
                group.signal(victim, "STOP");
                doze(dice, OUTAGE_MILLIS);
                group.signal(victim, "CONT");
            }
            Fault::Partition => {
                let minority = [victim, dice.usize(..self.size)];
                weather.cut = Weather::split(&minority[..self.size / 2], self.size).cut;
                self.network.set(weather);
                doze(dice, OUTAGE_MILLIS);
            }
            Fault::ClockStep => {
                // A leader reads the clock as it begins, so the step is followed by an election.
                group.step_clock(victim, CLOCK_STEP);
                (0..self.size).for_each(|member| group.kill(member));
                (0..self.size).for_each(|member| group.start(member));
                thread::sleep(Duration::from_millis(OUTAGE_MILLIS));
                group.step_clock(victim, Duration::ZERO);
            }
            Fault::Replace => {
                group.wipe(victim);
                restart(group, victim, dice);
            }
        }
        doze(dice, OUTAGE_MILLIS / 2);
        self.network.set(Weather::default());
    }

    fn weather(&mut self) -> Weather {
        let Self { dice, size, .. } = self;
        let mut weather = Weather::default();
        match dice.u8(..4) {
            0 => weather.delay = Duration::from_millis(dice.u64(10..150)),
            1 => weather.mishaps = dice.u32(2..30),
            2 => {
                (weather.cut)
                    .extend((0..*size).map(|_| (dice.usize(..*size), dice.usize(..*size))));
            }
            _ => {}
        }
        weather
    }
}
