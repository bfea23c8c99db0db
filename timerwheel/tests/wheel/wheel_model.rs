//! The wheel against a sorted map.

use std::collections::{BTreeMap, HashSet};

use offerwheel_timer::{TimerId, TimerWheel};
use proptest::prelude::*;
use proptest::sample::Index;

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn the_wheel_behaves_like_a_sorted_map(calls in prop::collection::vec(call(), 0..300)) {
        let mut pair = Pair::default();
        for call in calls {
            pair.apply(call);
            pair.check();
        }
        while !pair.model.is_empty() {
            pair.apply(Call::Wake);
            pair.check();
        }
    }
}

#[derive(Clone, Debug)]
enum Call {
    Insert(When),
    Cancel(Index),
    Reschedule(Index, When),
    Pop(When, usize),
    Wake,
}

#[derive(Clone, Copy, Debug)]
enum When {
    After(u64),
    Before(u64),
    /// The deadline of a live timer, since chance alone gives few ties on the high levels.
    Tie(Index),
}

fn call() -> impl Strategy<Value = Call> {
    prop_oneof![
        8 => when().prop_map(Call::Insert),
        2 => any::<Index>().prop_map(Call::Cancel),
        2 => (any::<Index>(), when()).prop_map(|(id, to)| Call::Reschedule(id, to)),
        2 => (when(), 1..4usize).prop_map(|(now, most)| Call::Pop(now, most)),
        1 => Just(Call::Wake),
    ]
}

fn when() -> impl Strategy<Value = When> {
    let any_scale = || (any::<u64>(), 0..64u32).prop_map(|(bits, shift)| bits >> shift);
    let span = || prop_oneof![0..4u64, 0..200u64, 0..20_000u64, any_scale()];
    prop_oneof![
        6 => span().prop_map(When::After),
        1 => span().prop_map(When::Before),
        2 => any::<Index>().prop_map(When::Tie),
    ]
}

#[derive(Default)]
struct Pair {
    wheel: TimerWheel<usize>,
    /// By deadline, then by when it was set. A timer's value is its place in `issued`.
    model: BTreeMap<(u64, u64), usize>,
    /// Every id so far, dead ones included.
    issued: Vec<TimerId>,
    times_set: u64,
    now: u64,
}

impl Pair {
    fn apply(&mut self, call: Call) {
        match call {
            Call::Insert(when) => {
                let deadline = self.time(when);
                let value = self.issued.len();
                let id = self.wheel.insert(deadline, value);
                assert!(!self.issued.contains(&id));
                self.issued.push(id);
                self.set(deadline, value);
            }
            Call::Cancel(_) | Call::Reschedule(..) if self.issued.is_empty() => {}
            Call::Cancel(pick) => {
                let (id, value) = self.unset(pick);
                assert_eq!(self.wheel.cancel(id), value);
            }
            Call::Reschedule(pick, when) => {
                let deadline = self.time(when);
                let (id, value) = self.unset(pick);
                assert_eq!(self.wheel.reschedule(id, deadline), value.is_some());
                if let Some(value) = value {
                    self.set(deadline, value);
                }
            }
            Call::Pop(when, most) => {
                self.now = self.time(when);
                for _ in 0..most {
                    self.pop();
                }
            }
            Call::Wake => {
                self.now = self.wheel.next_wake().unwrap_or(self.now);
                self.pop();
            }
        }
    }

    fn time(&self, when: When) -> u64 {
        match when {
            When::After(span) => self.now.saturating_add(span),
            When::Before(span) => self.now.saturating_sub(span),
            When::Tie(pick) => {
                let key = self.model.keys().nth(pick.index(self.model.len() + 1));
                key.map_or(self.now, |&(deadline, _)| deadline)
            }
        }
    }

    fn set(&mut self, deadline: u64, value: usize) {
        self.times_set += 1;
        self.model.insert((deadline, self.times_set), value);
    }

    /// Picks an id and takes its timer out of the model, returning the value if it was live.
    fn unset(&mut self, pick: Index) -> (TimerId, Option<usize>) {
        let picked = pick.index(self.issued.len());
        let before = self.model.len();
        self.model.retain(|_, &mut value| value != picked);
        let was_live = self.model.len() < before;
        (self.issued[picked], was_live.then_some(picked))
    }

    fn pop(&mut self) {
        let first = self.model.first_entry();
        let due = first.filter(|first| first.key().0 <= self.now);
        let expected = due.map(|due| (self.issued[*due.get()], due.key().0, due.remove()));
        let fired = self.wheel.pop_expired(self.now);
        assert_eq!(fired.map(|t| (t.id, t.deadline, t.value)), expected);
        if fired.is_none() {
            assert!(self.wheel.next_wake().is_none_or(|wake| wake > self.now));
        }
    }

    fn check(&self) {
        assert_eq!(self.wheel.len(), self.model.len());
        assert_eq!(self.wheel.is_empty(), self.model.is_empty());
        let first = self.model.keys().next().map(|&(deadline, _)| deadline);
        assert_eq!(self.wheel.next_wake().is_some(), first.is_some());
        assert!(self.wheel.next_wake() <= first);

        let mut listed: HashSet<_> = self.wheel.iter().collect();
        for (&(deadline, _), value) in &self.model {
            let id = self.issued[*value];
            assert_eq!(self.wheel.deadline(id), Some(deadline));
            assert_eq!(self.wheel.get(id), Some(value));
            assert!(listed.remove(&(id, deadline, value)));
        }
        assert!(listed.is_empty());
    }
}
