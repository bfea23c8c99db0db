//! One number for the facts, to tell whether two copies of a session agree.

use std::fmt::Display;

use super::Session;
use crate::command::registration::Fields;
use crate::state::{MemberIx, State};

impl Session {
    /// A checksum of who has what: agents, roles, subscriptions, requests, holds, offers, tasks and
    /// filters. It goes by names, so it is the same on any machine, and in any release with the
    /// same [`VERSION`](crate::json::VERSION).
    ///
    /// It visits all of them, so take it seldom.
    /// [`Call::recorded_with`](crate::json::Call::recorded_with) has an example.
    pub fn checksum(&self) -> u64 {
        let state = self.allocator.state();
        let agent = |slot| state.agents[slot].name();
        // Each fact is hashed by itself and the hashes are added, so their order does not matter.
        let mut sum = 0_u64;
        let mut add = |kind, member: Option<MemberIx>, values: &[&dyn Display]| {
            sum = sum.wrapping_add(hash(state, kind, member, values));
        };
        add("pool", None, &[&state.pool]);
        for (_, it) in state.agents.iter() {
            add(
                "agent",
                None,
                &[&it.name(), it.total(), it.attributes(), &it.is_active()],
            );
        }
        for (_, it) in state.roles.iter() {
            add("role", None, &[&it.role, &it.weight.to_bits(), &it.tier]);
            for count in &it.meter.counts {
                add(
                    "resource-seconds",
                    None,
                    &[&it.role, &count.name, &count.millionths],
                );
            }
            if let Some(quota) = &it.quota {
                add(
                    "quota",
                    None,
                    &[&it.role, &quota.guarantees, &quota.limits, &quota.lend],
                );
            }
        }
        for (member, it) in state.frameworks.all_members() {
            add(
                "member",
                Some(member),
                &[&it.grants, &state.frameworks.is_served(member)],
            );
        }
        for (request, it) in state.requests.iter() {
            let holds = state.holds.get(request).is_some();
            for part in &it.spec.parts {
                add(
                    "request",
                    Some(it.member),
                    &[&it.spec.key, &part.shape, &part.count, &holds],
                );
            }
        }
        for (number, id) in self.offers.iter() {
            let it = &state.offers[id.0.slot];
            add(
                "offer",
                Some(it.member),
                &[&number, &agent(it.agent), &it.resources],
            );
        }
        for (_, it) in state.tasks.iter() {
            let task = &it.details;
            add(
                "task",
                Some(it.member),
                &[
                    &task.key,
                    &agent(it.agent),
                    it.whole(),
                    &task.started.as_millis(),
                    &task.is_ending(),
                    &format!("{:?}", it.devices.as_slice()),
                ],
            );
        }
        for (_, end, timer) in state.timers.iter() {
            if let crate::state::Timer::Filter(it) = timer {
                add(
                    "filter",
                    Some(it.member),
                    &[&agent(it.agent), &it.resources, &end],
                );
            }
        }
        sum
    }
}

fn hash(state: &State, kind: &str, member: Option<MemberIx>, values: &[&dyn Display]) -> u64 {
    let mut fields = Fields::default();
    fields.add(
        "framework",
        member.map(|member| &state.frameworks.owner(member).name),
    );
    fields.add("role", member.map(|member| &state.frameworks[member].role));
    fields.add(kind, values);
    fields.finish()
}
