//! Making a call as its recorded outcome says, without deciding anything.

use std::time::Duration;

use super::{Session, agents};
use crate::change::{Following, RecordedCycle};
use crate::command::outcome::{self, Outcome};
use crate::command::{Command, FrameworkCommand, Reply};
use crate::cycle::{Decision, Draft, HoldChange};
use crate::limits::DEFAULT_REFUSAL;
use crate::spec::{Fill, Fills, RequestIx};
use crate::state::{Bar, BookedPlace, Booking, Guesser, MemberIx};
use crate::value::bail;
use crate::{Error, ErrorKind, Key, Result, Role, Time};

impl Session {
    pub(super) fn follow(
        &mut self,
        command: &Command,
        outcome: &Outcome,
        now: Time,
    ) -> Result<Reply> {
        let rescinded = outcome
            .rescinded
            .iter()
            .map(|&number| self.offers.find(number));
        self.allocator.follow(Following {
            devices: outcome
                .devices
                .iter()
                .map(|(task, ids)| (task.clone(), ids.into()))
                .collect(),
            rescinded: rescinded.collect::<Result<_>>()?,
            default_refusal: outcome
                .refuse_ms
                .map_or(DEFAULT_REFUSAL, Duration::from_millis),
        });
        let reply = self.apply_outcome(command, outcome, now);
        self.allocator.stop_following(reply.is_ok());
        reply
    }

    fn apply_outcome(&mut self, command: &Command, outcome: &Outcome, now: Time) -> Result<Reply> {
        match (command, &outcome.config, outcome.recovery) {
            _ if command.is_question() => bail!(InvalidCall, "a question has no outcome"),
            (Command::Allocate, ..) => self.follow_cycle(outcome.cycle.as_ref(), now),
            (
                Command::Reclaim { .. } | Command::Framework(_, FrameworkCommand::Commit { .. }),
                ..,
            ) => self.commit_as_recorded(&outcome.advice, now),
            (&Command::Begin { first_offer }, Some(config), _) => {
                self.begin(first_offer, Some(config))
            }
            (Command::Configure(_), Some(config), _) => self
                .allocator
                .configure((**config).clone())
                .map(|()| Reply::DONE),
            (Command::Recover(recovery), _, Some(resolved)) => {
                let recovery = recovery
                    .fraction(resolved.fraction)
                    .timeout(Duration::from_millis(resolved.timeout_ms));
                self.apply(&Command::Recover(recovery), now)
            }
            _ => self.apply(command, now),
        }
    }

    fn follow_cycle(&mut self, cycle: Option<&outcome::Cycle>, now: Time) -> Result<Reply> {
        let offers = cycle.iter().flat_map(|cycle| &cycle.offers);
        let numbers = Vec::from_iter(offers.map(|offer| offer.offer));
        self.offers.check_next(numbers.clone())?;
        let cycle = cycle.map(|cycle| self.cycle(cycle)).transpose()?;
        self.allocator.allocate_as_recorded(now, cycle)?;
        Ok(Reply::cycle(
            self.offers
                .take_cycle(&mut self.allocator, Some(&numbers))
                .notices,
        ))
    }

    fn cycle(&self, cycle: &outcome::Cycle) -> Result<RecordedCycle> {
        let pair = |pair: &outcome::InverseOffer| {
            let agent = agents::find(&self.allocator, &pair.agent)?;
            let framework = self.frameworks.find(&self.allocator, &pair.framework)?;
            Ok((agent.0.slot, framework.0.slot))
        };
        Ok(RecordedCycle {
            decision: Decision {
                drafts: cycle
                    .offers
                    .iter()
                    .map(|offer| self.draft(offer))
                    .collect::<Result<_>>()?,
                holds: cycle
                    .holds
                    .iter()
                    .map(|hold| self.hold_change(hold))
                    .collect::<Result<_>>()?,
                goes_on: cycle.goes_on,
                next_review: cycle.wake_ms.map(Time::from_millis),
                ..Decision::default()
            },
            inverse_offers: cycle
                .inverse_offers
                .iter()
                .map(pair)
                .collect::<Result<_>>()?,
        })
    }

    fn draft(&self, offer: &outcome::Offer) -> Result<Draft> {
        let member = self.find_member(&offer.framework, &offer.role)?;
        let requests = &self.allocator.state().requests;
        let agent = agents::find(&self.allocator, &offer.agent)?.0.slot;
        let table = || {
            let table = self.allocator.state().agents[agent].devices();
            table.ok_or_else(|| {
                Error::new(
                    ErrorKind::InvalidArgument,
                    "an offer has devices, but its agent has none",
                )
            })
        };
        let fill = |fill: &outcome::Fill| {
            let request = self.find_request(member, &fill.request, fill.alternative)?;
            let part = self.find_part(request, fill.part.as_deref())?;
            let shape = &requests[request].origins[usize::from(part)].shape;
            let devices = fill
                .devices
                .iter()
                .map(|ids| table()?.amounts(shape, &ids.into()));
            let devices = devices.collect::<Result<Vec<_>>>()?;
            Ok(Fill {
                devices: match devices.is_empty() {
                    true => None,
                    false => Some(Box::new((table()?.clone(), devices))),
                },
                handle: requests.handle(request),
                part,
                origin: requests[request].origins[usize::from(part)].clone(),
                count: fill.count.into(),
                in_gang: fill.in_gang,
                gang_size: fill.gang_size,
                shield: fill
                    .shield_ms
                    .map(|millis| Duration::from_millis(millis).into()),
            })
        };
        let fills = offer.fills.iter().map(fill).collect::<Result<Fills>>()?;
        let mut draft = Draft::new(agent, member);
        draft.lot.resources = offer.resources.clone();
        (fills.iter().flat_map(Fill::device_amounts)).for_each(|own| draft.lot.devices.add(own));
        for (name, id, amount) in &offer.devices {
            let before = std::iter::repeat_n(0, table()?.find(name, id)?);
            draft.lot.devices.add(&before.chain([*amount]).collect());
        }
        draft.grants = offer.grants.into();
        draft.fills = (!fills.is_empty()).then(|| fills.into());
        Ok(draft)
    }

    fn hold_change(&self, hold: &outcome::Hold) -> Result<(RequestIx, HoldChange)> {
        let member = self.find_member(&hold.framework, &hold.role)?;
        let request = self.find_request(member, &hold.request, hold.alternative)?;
        let change = match &hold.change {
            outcome::HoldChange::Began => HoldChange::Began,
            outcome::HoldChange::TookOver(from, alternative) => {
                HoldChange::TookOver(self.find_request(member, from, *alternative)?)
            }
            outcome::HoldChange::Booked(booking) => {
                HoldChange::Booked(self.booking(request, booking)?)
            }
            outcome::HoldChange::Ended => HoldChange::Ended,
        };
        Ok((request, change))
    }

    fn booking(&self, request: RequestIx, booking: &outcome::Booking) -> Result<Booking> {
        let place = |place: &outcome::BookedPlace| {
            Ok(BookedPlace {
                agent: agents::find(&self.allocator, &place.agent)?,
                part: self.find_part(request, place.part.as_deref())?,
                count: place.count,
            })
        };
        let bar = |bar: &outcome::Bar| {
            let guesser = match &bar.subscription {
                // The framework may have left the role and only have tasks there, so this needs no
                // subscription.
                Some((framework, role)) => {
                    let framework = self.frameworks.find(&self.allocator, framework)?;
                    match self
                        .allocator
                        .state()
                        .member_in(framework.0.slot, &role.parse()?)
                    {
                        Some(member) => Guesser::Member(member),
                        None => bail!(InvalidArgument, "a bar names a stranger to role {role:?}"),
                    }
                }
                None => Guesser::Newcomers,
            };
            Ok(Bar {
                guesser,
                until: Time::from_millis(bar.until_ms),
            })
        };
        Ok(Booking {
            places: booking.places.iter().map(place).collect::<Result<_>>()?,
            start: booking.start_ms.map(Time::from_millis),
            promise: Time::from_millis(booking.promise_ms),
            reviewed: Time::from_millis(booking.reviewed_ms),
            stays_until: Time::from_millis(booking.stays_until_ms),
            absent_since: booking.absent_since_ms.map(Time::from_millis),
            bars: booking.bars.iter().map(bar).collect::<Result<_>>()?,
        })
    }

    pub(super) fn find_member(&self, framework: &str, role: &Role) -> Result<MemberIx> {
        let framework = self.frameworks.find(&self.allocator, framework)?;
        self.allocator.state().subscription(framework.0.slot, role)
    }

    pub(super) fn find_request(
        &self,
        member: MemberIx,
        key: &str,
        alternative: Option<u8>,
    ) -> Result<RequestIx> {
        let requests = &self.allocator.state().requests;
        let mut family = requests
            .find(member, &key.into())
            .into_iter()
            .flat_map(|it| requests.family(it));
        match family.find(|&it| requests[it].alternative() == alternative) {
            Some(request) => Ok(request),
            None => bail!(InvalidArgument, "there is no request {key:?}"),
        }
    }

    fn find_part(&self, request: RequestIx, name: Option<&str>) -> Result<u8> {
        let spec = &self.allocator.state().requests[request].spec;
        let name = name.map(Key::from);
        match spec.parts.iter().position(|part| part.name == name) {
            Some(part) => Ok(part as u8),
            None => bail!(InvalidArgument, "request {:?} has other parts", spec.key),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_removed_agents_offers_end_even_if_the_outcome_leaves_them_out() -> Result<()> {
        let mut session = Session::new();
        for line in [
            r#"{"call":"add_agent","agent":"a1","resources":"cpus:4"}"#,
            r#"{"call":"add_framework","framework":"web","roles":["eng"]}"#,
            r#"{"call":"allocate"}"#,
        ] {
            session.play(&line.parse()?)?;
        }
        assert_eq!(session.allocator().stats().offers, 1);

        session.play(&r#"{"call":"remove_agent","agent":"a1","outcome":{}}"#.parse()?)?;
        assert_eq!(session.allocator().stats().offers, 0);
        assert!(session.allocator().audit().is_ok());
        Ok(())
    }
}
