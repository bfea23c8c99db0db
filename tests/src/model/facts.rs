//! What the model expects to be seen from outside.

use std::collections::BTreeSet;
use std::time::Duration;

use offerwheel::{FilterEnd, Role};

use super::state::{InverseOffer, Model, Node, Offer, Request, lineage};
use crate::fact::{Amounts, BookingFact, Fact, FillFact, OfferFact};
use crate::items::owner;

impl Model {
    /// The events that have not been delivered yet.
    pub(crate) fn take_events(&mut self) -> Vec<Fact> {
        let mut events = std::mem::take(&mut self.rescinds);
        for offer in self.offers.iter_mut().filter(|offer| !offer.delivered) {
            offer.delivered = true;
            events.push(Fact::Offered(offer_fact(offer)));
        }
        for offer in self
            .inverse_offers
            .iter_mut()
            .filter(|offer| !offer.delivered)
        {
            offer.delivered = true;
            let InverseOffer {
                agent,
                framework,
                window,
                ..
            } = offer.clone();
            events.push(Fact::InverseOffered {
                agent,
                framework,
                window,
            });
        }
        events.append(&mut self.task_events);
        events
    }

    pub(crate) fn facts(&self) -> Vec<Fact> {
        let mut facts = vec![Fact::Now(self.now), Fact::Count("cycles", self.cycles)];
        facts.push(Fact::Pool {
            size: self.pool.clone(),
            used: self.pool_used(),
        });
        let roles = self.roles();
        let totals = self.totals();
        facts.extend(
            self.counts(&roles)
                .map(|(name, count)| Fact::Count(name, count as u64)),
        );
        facts.extend(FilterEnd::ALL.iter().map(|cause| {
            Fact::FiltersEnded(
                *cause,
                self.ended_filters.get(cause.code()).copied().unwrap_or(0),
            )
        }));
        for (name, agent) in &self.agents {
            facts.push(Fact::Agent {
                name: name.clone(),
                total: agent.total.clone(),
                free: self.free(name),
                attributes: agent.attributes.clone(),
                taints: agent.taints.clone(),
                active: agent.active,
                window: agent.window,
            });
            let room = self.device_room(name);
            facts.extend(room.devices.into_iter().map(|device| Fact::Device {
                agent: name.clone(),
                free: room.free[&device.id],
                device,
            }));
            facts.extend(
                agent
                    .answers
                    .iter()
                    .map(|(framework, answer)| Fact::Answer {
                        agent: name.clone(),
                        framework: framework.clone(),
                        answer: *answer,
                    }),
            );
        }
        facts.extend(
            self.frameworks
                .iter()
                .map(|(name, framework)| Fact::Framework {
                    name: name.clone(),
                    active: framework.active,
                }),
        );
        facts.extend(self.subscriptions().map(|member| {
            Fact::Subscription {
                suppressed: self
                    .subscription(&member)
                    .is_some_and(|spec| spec.suppressed),
                member,
            }
        }));
        facts.extend(roles.into_iter().map(|role| self.role_fact(role, &totals)));
        facts.extend(
            self.offers
                .iter()
                .map(|offer| Fact::Offer(offer_fact(offer))),
        );
        facts.extend(self.tasks.iter().map(|task| Fact::Task {
            key: task.spec.key,
            agent: task.agent.clone(),
            member: task.member.clone(),
            resources: task.whole(),
            started: task.started,
            ending: task.is_ending(),
            preemptible: !task.spec.is_protected(),
            priority: task.spec.priority.unwrap_or(0),
            request: task.spec.request,
            part: task.spec.part,
            group: task.spec.group,
            devices: task.devices.clone(),
            duration: task.spec.duration,
        }));
        facts.extend(self.filters.iter().map(|filter| Fact::Filter {
            agent: filter.agent.clone(),
            member: filter.member.clone(),
            resources: filter.resources.clone(),
            ends: filter.term.ends,
        }));
        facts.extend(
            self.requests
                .iter()
                .filter(|it| it.is_first())
                .map(|request| Fact::Request {
                    member: request.member.clone(),
                    key: request.spec.key,
                    count: request.spec.count(),
                    on_offer: self.on_offer(request),
                    holding: self.family(request).any(|it| self.hold(it).is_some()),
                    since: request.since,
                    not_before: request.spec.not_before,
                    may_preempt: !request.spec.never_preempts,
                    duration: request.spec.duration,
                    booking: self.booking_fact(request),
                    priority: request.spec.priority,
                    parts: (request.spec.parts.iter())
                        .filter_map(|part| Some((part.name?, part.shape.clone(), part.count)))
                        .collect(),
                }),
        );
        facts
    }

    pub(super) fn booking_fact(&self, request: &Request) -> BookingFact {
        self.family(request)
            .find_map(|it| self.hold(it))
            .map_or_else(BookingFact::default, |hold| BookingFact {
                start: hold.start,
                agents: hold.agents.clone(),
            })
    }

    /// Labels for the kinds of job that are being served, to show what a run has reached.
    pub(crate) fn jobs_served(&self) -> Vec<&'static str> {
        let mut labels = Vec::new();
        for request in &self.requests {
            let spec = &request.spec;
            let mut fills = Vec::new();
            let mut agents = BTreeSet::new();
            for offer in &self.offers {
                for part in request.parts() {
                    if let Some(fill) = offer.fills.get(&(request.id, part)) {
                        fills.push(fill);
                        agents.insert(&offer.agent);
                    }
                }
            }
            let holds = self.hold(request).is_some();
            let grows = spec.is_elastic() && fills.iter().any(|fill| fill.of_gang < fill.count);
            let table = [
                (fills.iter().any(|fill| fill.part != fills[0].part), "parts"),
                (grows, "elastic_growth"),
                (agents.len() > 1 && spec.within.is_some(), "within"),
                (agents.len() > 1 && !spec.near.is_empty(), "near"),
                (agents.len() > 1 && spec.spread.is_some(), "spread"),
                (
                    agents.iter().any(|agent| self.is_tainted(agent)),
                    "tolerated",
                ),
                (holds && spec.within.is_some(), "hold_in_a_domain"),
                (
                    holds && spec.alternatives.len() > 1,
                    "hold_for_alternatives",
                ),
                (holds && spec.parts.len() > 1, "hold_for_parts"),
            ];
            labels.extend(
                table
                    .into_iter()
                    .filter_map(|(is, label)| is.then_some(label)),
            );
        }
        labels
    }

    fn counts(&self, roles: &BTreeSet<Role>) -> [(&'static str, usize); 12] {
        let offer_timers = self.settings.offer_timeout.map_or(0, |_| self.offers.len());
        let timers = self.filters.len()
            + self.inverse_filters.len()
            + offer_timers
            + self.settings.hold_timeout.map_or(0, |_| self.holds.len())
            + usize::from(self.recovery.is_some());
        [
            ("agents", self.agents.len()),
            ("frameworks", self.frameworks.len()),
            ("roles", roles.len()),
            ("members", self.members().len()),
            ("offers", self.offers.len()),
            ("tasks", self.tasks.len()),
            ("filters", self.filters.len()),
            ("timers", timers),
            (
                "requests",
                self.requests.iter().filter(|it| it.is_first()).count(),
            ),
            ("holds", self.holds.len()),
            ("inverse_offers", self.inverse_offers.len()),
            ("resource_names", self.value_types().len()),
        ]
    }

    /// The roles that have a member, a weight, a tier, a quota, past use or a reservation, and those above them.
    fn roles(&self) -> BTreeSet<Role> {
        let members = self.members();
        let used = (members.iter().map(|member| &member.role))
            .chain(self.weights.keys())
            .chain(self.tiers.keys())
            .chain(self.quotas.keys())
            .chain(self.roles_with_past_use())
            .chain(self.cluster_items().filter_map(owner));
        BTreeSet::from_iter(used)
            .into_iter()
            .flat_map(lineage)
            .collect()
    }

    fn role_fact(&self, role: Role, totals: &Amounts) -> Fact {
        let node = Node::Role(role.clone());
        let held = self.held(|member| node.covers(member));
        Fact::Role {
            weight: self.weight(&node),
            tier: self.tier(&node),
            share: self.share_of(&node, &held, totals),
            held,
            consumed: self.consumed(&role),
            past_use: self.past_use_of(&node),
            own_past_use: self.own_past_use(&role, self.now + Duration::from_secs(1)),
            role,
        }
    }
}

fn offer_fact(offer: &Offer) -> OfferFact {
    OfferFact {
        agent: offer.agent.clone(),
        member: offer.member.clone(),
        resources: offer.whole(),
        fills: offer
            .fills
            .values()
            .map(|fill| FillFact {
                request: fill.key,
                part: fill.part,
                count: fill.count,
                gang_size: fill.gang_size,
                alternative: fill.alternative,
                devices: fill.devices.clone(),
            })
            .collect(),
        devices: if offer.fills.is_empty() {
            offer.devices.clone()
        } else {
            Amounts::new()
        },
    }
}
