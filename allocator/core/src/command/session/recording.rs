//! Making a call, and noting what the rules chose in it.

use super::Session;
use crate::command::outcome::{self, Outcome};
use crate::command::{Body, Command, Notice, NoticeKind, Reply, Report};
use crate::cycle::{Decision, Draft, HoldChange};
use crate::spec::{Fill, RequestIx};
use crate::state::{Bar, BookedPlace, Guesser, State};
use crate::value::Span;
use crate::{Key, Result, Time};

impl Session {
    /// Applies a command, and attaches to the reply what the rules chose.
    pub(super) fn apply_and_record(&mut self, command: &Command, now: Time) -> Result<Reply> {
        let mut outcome = Outcome::default();
        let device_names = matches!(command, Command::Configure(_))
            .then(|| self.allocator.config().device_names.clone());
        let rescinded_before = self.offers.rescinded().len();
        let reply = match command {
            Command::Allocate => self.allocate_and_record(now, &mut outcome),
            _ => {
                let reply = self.apply(command, now)?;
                self.offers.note_rescinds(&mut self.allocator, None);
                outcome.rescinded = self.offers.rescinded().skip(rescinded_before).collect();
                reply
            }
        };

        let devices = match device_names {
            Some(old) if old != self.allocator.config().device_names => {
                self.devices_of(self.allocator.state().tasks.iter().map(|(task, _)| task))
            }
            _ => self.devices_laid_by(command),
        };
        outcome.devices = devices
            .into_iter()
            .map(|(task, ids)| (task, ids.into()))
            .collect();

        let has_timed_out = matches!(command, Command::Allocate) && !outcome.rescinded.is_empty();
        if has_timed_out || command.uses_default_refusal() {
            outcome.refuse_ms = Some((Time::ZERO + self.allocator.default_refusal()).as_millis());
        }
        match command {
            Command::Begin { .. } | Command::Configure(_) => {
                outcome.config = Some(Box::new(self.allocator.config().clone()));
            }
            Command::Recover(recovery) => {
                outcome.recovery = Some(outcome::Recovery {
                    fraction: recovery.fraction,
                    timeout_ms: (Time::ZERO + recovery.timeout).as_millis(),
                });
            }
            _ => {}
        }
        if let Body::Report(report) = reply.body()
            && let Report::Reclaim(items) = &**report
        {
            outcome.advice.clone_from(items);
        }
        Ok(reply.with_outcome(outcome))
    }

    fn allocate_and_record(&mut self, now: Time, outcome: &mut Outcome) -> Reply {
        self.allocator.allocate_observed(now, |state, decision| {
            outcome.cycle = Some(cycle(state, decision));
        });
        let events = self.offers.take_cycle(&mut self.allocator, None);
        outcome.rescinded = events.timed_out;
        if let Some(cycle) = &mut outcome.cycle {
            assert_eq!(
                cycle.offers.len(),
                events.numbers.len(),
                "each draft becomes one offer"
            );
            for (offer, number) in cycle.offers.iter_mut().zip(events.numbers) {
                offer.offer = number;
            }
            cycle.inverse_offers = events.notices.iter().filter_map(inverse_offer).collect();
        }
        Reply::cycle(events.notices)
    }
}

/// The record of a decision. The caller fills in the offers' numbers and the inverse offers.
fn cycle(state: &State, decision: &Decision) -> outcome::Cycle {
    outcome::Cycle {
        offers: decision
            .drafts
            .iter()
            .map(|draft| offer(state, draft))
            .collect(),
        holds: decision
            .holds
            .iter()
            .map(|(request, change)| hold(state, *request, change))
            .collect(),
        inverse_offers: Vec::new(),
        goes_on: decision.goes_on,
        wake_ms: decision.next_review.map(Time::as_millis),
    }
}

fn offer(state: &State, draft: &Draft) -> outcome::Offer {
    let small = |count: u64| {
        count
            .try_into()
            .expect("a cycle places a bounded number of tasks")
    };
    let fill = |fill: &Fill| outcome::Fill {
        request: fill.request().to_string(),
        alternative: fill.origin.alternative,
        part: fill.part().map(Key::to_string),
        count: small(fill.count),
        in_gang: fill.in_gang,
        gang_size: fill.gang_size,
        devices: fill.devices().map(Into::into).collect(),
        shield_ms: fill.shield.map(Span::as_millis),
    };
    let table = state.agents[draft.agent]
        .devices()
        .filter(|_| draft.fills.is_none());
    let devices = table
        .into_iter()
        .flat_map(|table| table.each(&draft.lot.devices));
    outcome::Offer {
        offer: 0,
        devices: devices
            .map(|(name, id, amount)| (name.into(), id, amount.as_thousandths() as u16))
            .collect(),
        agent: state.agents[draft.agent].name().into(),
        framework: state.frameworks.owner(draft.member).name.to_string(),
        role: state.frameworks[draft.member].role.clone(),
        resources: draft.lot.resources.clone(),
        grants: small(draft.grants),
        fills: draft.fills().iter().map(fill).collect(),
    }
}

fn hold(state: &State, request: RequestIx, change: &HoldChange) -> outcome::Hold {
    let request = &state.requests[request];
    let place = |place: &BookedPlace| outcome::BookedPlace {
        agent: state.agents[place.agent.0.slot].name().to_owned(),
        part: (request.spec.parts[usize::from(place.part)].name.as_ref()).map(Key::to_string),
        count: place.count,
    };
    let bar = |bar: &Bar| outcome::Bar {
        subscription: match bar.guesser {
            Guesser::Member(member) => Some((
                state.frameworks.owner(member).name.to_string(),
                state.frameworks[member].role.to_string(),
            )),
            Guesser::Newcomers => None,
        },
        until_ms: bar.until.as_millis(),
    };
    outcome::Hold {
        framework: state.frameworks.owner(request.member).name.to_string(),
        role: state.frameworks[request.member].role.clone(),
        request: request.spec.key.to_string(),
        alternative: request.alternative(),
        change: match change {
            HoldChange::Began => outcome::HoldChange::Began,
            HoldChange::TookOver(from) => outcome::HoldChange::TookOver(
                state.requests[*from].spec.key.to_string(),
                state.requests[*from].alternative(),
            ),
            HoldChange::Booked(booking) => outcome::HoldChange::Booked(outcome::Booking {
                places: booking.places.iter().map(place).collect(),
                start_ms: booking.start.map(Time::as_millis),
                promise_ms: booking.promise.as_millis(),
                reviewed_ms: booking.reviewed.as_millis(),
                stays_until_ms: booking.stays_until.as_millis(),
                absent_since_ms: booking.absent_since.map(Time::as_millis),
                bars: booking.bars.iter().map(bar).collect(),
            }),
            HoldChange::Ended => outcome::HoldChange::Ended,
        },
    }
}

fn inverse_offer(notice: &Notice) -> Option<outcome::InverseOffer> {
    let NoticeKind::InverseOffer(pair) = &notice.0 else {
        return None;
    };
    Some(outcome::InverseOffer {
        agent: pair.agent.clone(),
        framework: pair.framework.clone(),
    })
}
