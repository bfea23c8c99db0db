//! Reads the real allocator back through its public API.

use std::collections::BTreeSet;
use std::time::Duration;

use offerwheel::{
    Advice, AgentId, Amount, Event, FilterEnd, FrameworkId, Key, Offer, OfferId, Quantities,
    Reason, RequestView, Resources, Role, RoleMetrics, Snapshot, Stats, TaskEvent, Time,
};

use super::subject::Subject;
use crate::call::{DeviceSpec, Member};
use crate::fact::{Amounts, BookingFact, Fact, FillFact, OfferFact, TaskEventFact};
use crate::items::{GPUS, amount, scalars, shares};
use crate::model::{AdviceSpec, Model, PlacementSpec};
use crate::task_keys::{number_of, task_number};

impl Subject {
    pub(super) fn take_events(&mut self) -> Result<Vec<Fact>, String> {
        let events: Vec<Event> = std::iter::from_fn(|| self.allocator.poll_event()).collect();
        let is_new = |event: &Event| matches!(event, Event::Offer(_) | Event::InverseOffer(_));
        if !events.is_sorted_by_key(|event| (event.is_about_tasks(), is_new(event))) {
            return Err(format!("events come out of order: {events:?}"));
        }
        Ok(events.iter().map(|event| self.event_fact(event)).collect())
    }

    pub(super) fn facts(&self) -> Vec<Fact> {
        let allocator = &self.allocator;
        let counters = allocator.counters();
        let mut facts = vec![
            Fact::Now(allocator.now()),
            Fact::Count("cycles", counters.cycles),
            Fact::Pool {
                size: allocator.pool().clone(),
                used: amounts(&allocator.pool_used()),
            },
        ];
        facts.extend(counts(allocator.stats()).map(|(name, n)| Fact::Count(name, n as u64)));
        facts.extend(
            FilterEnd::ALL
                .iter()
                .map(|c| Fact::FiltersEnded(*c, counters.filters_ended(*c))),
        );

        // Asking for every id ever given out shows that the stale ones find nothing.
        for agent in self.agents.keys().filter_map(|id| allocator.agent(*id)) {
            facts.push(Fact::Agent {
                name: agent.name().to_owned(),
                total: agent.total().clone(),
                free: agent.free(),
                attributes: agent.attributes().clone(),
                taints: BTreeSet::from_iter(agent.taints().map(str::to_owned)),
                active: agent.is_active(),
                window: agent.maintenance(),
            });
            facts.extend(agent.devices().map(|device| Fact::Device {
                agent: agent.name().to_owned(),
                device: DeviceSpec {
                    id: device.id().to_owned(),
                    size: device.size().as_thousandths(),
                    attributes: device.attributes().clone(),
                    down: device.is_down(),
                },
                free: device.free().as_thousandths(),
            }));
            facts.extend(agent.answers().map(|(framework, answer)| Fact::Answer {
                agent: agent.name().to_owned(),
                framework: self.frameworks[&framework].clone(),
                answer,
            }));
        }
        for framework in self
            .frameworks
            .keys()
            .filter_map(|id| allocator.framework(*id))
        {
            let name = framework.name().to_owned();
            facts.push(Fact::Framework {
                name,
                active: framework.is_active(),
            });
            facts.extend(framework.roles().map(|role| Fact::Subscription {
                member: self.member(framework.id(), role),
                suppressed: framework.is_suppressed(role),
            }));
        }
        let offers = self.offers.keys().filter_map(|id| allocator.offer(*id));
        facts.extend(offers.map(|offer| Fact::Offer(self.offer_fact(&offer))));
        let tasks = self.tasks.keys().filter_map(|id| allocator.task(*id));
        facts.extend(tasks.map(|task| Fact::Task {
            key: task_number(&task),
            agent: self.agents[&task.agent()].clone(),
            member: self.member(task.framework(), task.role()),
            resources: task.resources().clone(),
            started: task.started(),
            ending: task.is_ending(),
            preemptible: task.is_preemptible(),
            priority: task.priority(),
            request: task.request().map(number),
            part: task.part().map(number),
            group: task.group().map(number),
            devices: shares(task.devices().get(GPUS), task.resources()),
            duration: task.duration(),
        }));

        let soon = allocator.now() + Duration::from_secs(1);
        facts.extend(allocator.roles().map(|role| Fact::Role {
            role: role.role().clone(),
            weight: role.weight(),
            tier: role.tier(),
            share: role.share(),
            held: amounts(&role.held()),
            consumed: amounts(&role.consumed()),
            past_use: amounts(&role.past_use()),
            own_past_use: amounts(&allocator.past_use(role.role(), soon)),
        }));
        facts.extend(allocator.filters().map(|filter| Fact::Filter {
            agent: self.agents[&filter.agent()].clone(),
            member: self.member(filter.framework(), filter.role()),
            resources: filter.resources().clone(),
            ends: filter.ends(),
        }));
        facts.extend(allocator.requests().map(|request| {
            Fact::Request {
                member: self.member(request.framework(), request.role()),
                key: number(request.key()),
                count: request.count(),
                on_offer: request.on_offer(),
                holding: request.is_holding(),
                since: request.waiting_since(),
                not_before: request.not_before(),
                may_preempt: request.may_preempt(),
                priority: request.priority(),
                parts: request
                    .parts()
                    .map(|(name, shape, count)| (number(name), shape.clone(), count))
                    .collect(),
                duration: request.duration(),
                booking: self.booking(request.expected_start(), request.booked_agents()),
            }
        }));
        facts
    }

    /// Checks published metrics against the views.
    pub(super) fn check_metrics(&self, snapshot: &Snapshot) -> Result<(), String> {
        let allocator = &self.allocator;
        let agents: Vec<_> = allocator.agents().collect();
        let mut totals = scalars(agents.iter().flat_map(|agent| agent.total().iter()));
        totals.extend(amounts(allocator.pool()));
        let tops = allocator
            .roles()
            .filter(|role| role.role().parent().is_none());
        let held: Vec<Amounts> = tops.map(|role| amounts(&role.held())).collect();
        let listed = |name: &String| snapshot.resources.iter().any(|r| r.name == *name);
        // Roles that use one shared volume each hold it, so their sum only bounds what is held.
        let any_shared = agents
            .iter()
            .flat_map(|a| a.total().iter())
            .any(|item| item.is_shared());
        let resources_agree = snapshot.resources.iter().all(|resource| {
            let sum: u64 = held.iter().map(|held| amount(held, &resource.name)).sum();
            let published = resource.held.as_thousandths();
            resource.total.as_thousandths() == amount(&totals, &resource.name)
                && (published == sum || (any_shared && published < sum))
        });
        let agrees = snapshot.stats == allocator.stats()
            && snapshot.counters == allocator.counters()
            && totals.keys().all(listed)
            && resources_agree
            && snapshot.roles.len() == snapshot.stats.roles
            && snapshot.roles.is_sorted_by(|a, b| a.role < b.role)
            && snapshot
                .roles
                .iter()
                .all(|role| self.role_metrics_agree(role));
        if agrees {
            Ok(())
        } else {
            Err(format!("metrics differ from the views: {snapshot:?}"))
        }
    }

    /// If there is exactly one agent, the subscriptions that are said to be eligible for it.
    pub(super) fn eligible(&self, now: Time) -> Option<BTreeSet<Member>> {
        let allocator = &self.allocator;
        let agent = allocator
            .agents()
            .next()
            .filter(|_| allocator.stats().agents == 1)?
            .id();
        let mut eligible = BTreeSet::new();
        for framework in allocator.frameworks() {
            for role in framework.roles() {
                let answer = allocator.explain(framework.id(), role, agent, now);
                if answer.is_ok_and(|answer| answer.reason() == Reason::Eligible) {
                    eligible.insert(self.member(framework.id(), role));
                }
            }
        }
        Some(eligible)
    }

    /// The subscriptions that have an offer newer than `last`.
    pub(super) fn offered_after(&self, last: Option<OfferId>) -> BTreeSet<Member> {
        let newer = self
            .allocator
            .offers()
            .filter(|offer| Some(offer.id()) > last);
        newer
            .map(|offer| self.member(offer.framework(), offer.role()))
            .collect()
    }

    pub(super) fn advice(&self, advice: &Advice, model: &Model) -> AdviceSpec {
        let member = self.member(advice.framework(), advice.role());
        let key = number(advice.request());
        let request = model.alternative_named(&member, key, advice.alternative());
        let request = request.expect("advice is for a request");
        let placements = advice.placements().iter().map(|placement| PlacementSpec {
            agent: self.agents[&placement.agent()].clone(),
            part: (request.spec.parts.iter())
                .position(|part| part.name == placement.part().map(number))
                .expect("one of its parts"),
            count: placement.count(),
            reason: placement.reason(),
            victims: placement
                .victims()
                .iter()
                .map(|task| number_of(task.id(), task.key()))
                .collect(),
        });
        AdviceSpec {
            member,
            id: request.id,
            placements: placements.collect(),
        }
    }

    pub(super) fn booking(
        &self,
        start: Option<Time>,
        agents: impl IntoIterator<Item = impl std::borrow::Borrow<AgentId>>,
    ) -> BookingFact {
        let names = agents
            .into_iter()
            .map(|id| self.agents[id.borrow()].clone());
        BookingFact {
            start,
            agents: names.collect(),
        }
    }

    pub(super) fn member(&self, framework: FrameworkId, role: &Role) -> Member {
        Member {
            framework: self.frameworks[&framework].clone(),
            role: role.clone(),
        }
    }

    fn role_metrics_agree(&self, metrics: &RoleMetrics) -> bool {
        let Some(view) = self.allocator.role(&metrics.role) else {
            return false;
        };
        let figures = [
            view.held(),
            view.consumed(),
            view.guarantees(),
            view.limits(),
        ];
        let [held, consumed, guarantees, limits] = &figures;
        let filters = self
            .allocator
            .filters()
            .filter(|filter| *filter.role() == metrics.role);
        let listed = |name| {
            metrics
                .resources
                .iter()
                .any(|resource| resource.name == name)
        };
        (metrics.weight, metrics.share) == (view.weight(), view.share())
            && metrics.filters == filters.count() as u64
            && self.queue_metrics_agree(metrics)
            && figures
                .iter()
                .flat_map(Quantities::iter)
                .all(|(name, _)| listed(name))
            && metrics.resources.iter().all(|resource| {
                resource.held == held.get(&resource.name).unwrap_or_default()
                    && resource.consumed == consumed.get(&resource.name).unwrap_or_default()
                    && resource.guarantee == guarantees.get(&resource.name)
                    && resource.limit == limits.get(&resource.name)
            })
    }

    fn queue_metrics_agree(&self, metrics: &RoleMetrics) -> bool {
        let mut demand = Amounts::new();
        let mut dates = Vec::new();
        let requests =
            (self.allocator.requests()).filter(|it| it.not_before() <= Some(self.last_cycle));
        for request in requests.filter(|request| metrics.role.contains(request.role())) {
            let wanted = self.wanted_by(&request);
            let since = request
                .waiting_since()
                .and(request.waiting_since().max(request.not_before()));
            dates.extend((!wanted.is_empty()).then_some(since));
            for (shape, count) in wanted {
                for (name, each) in scalars(shape.iter()) {
                    let sum = demand.entry(name).or_default();
                    *sum = sum.saturating_add(each.saturating_mul(count));
                }
            }
        }
        metrics.waiting_requests == dates.len() as u64
            && metrics.waiting_since == dates.into_iter().flatten().min()
            && (metrics.resources.iter())
                .all(|it| it.waiting.as_thousandths() == amount(&demand, &it.name))
    }

    /// The shape of each part that has tasks neither accepted nor on offer, with their number.
    fn wanted_by<'a>(&self, request: &RequestView<'a>) -> Vec<(&'a Resources, u64)> {
        let mut parts = Vec::from_iter(request.parts().map(|it| (Some(it.0), it.1, it.2)));
        if parts.is_empty() {
            parts.push((None, request.resources(), request.count()));
        }
        let unoffered = |(part, shape, count): (Option<&Key>, _, u64)| {
            let offered = match part {
                None => request.on_offer(),
                Some(_) => self.offered_of_part(request, part),
            };
            (count > offered).then(|| (shape, count - offered))
        };
        parts.into_iter().filter_map(unoffered).collect()
    }

    fn offered_of_part(&self, request: &RequestView<'_>, part: Option<&Key>) -> u64 {
        // An offer outlives a request that is replaced. The live one's fills are the latest.
        let mut offers = Vec::from_iter(self.allocator.offers());
        offers.retain(|it| (it.framework(), it.role()) == (request.framework(), request.role()));
        offers.sort_by_key(|offer| std::cmp::Reverse(offer.id()));
        let fills = offers.iter().flat_map(|offer| offer.fills());
        let mut left = request.on_offer();
        let mut offered = 0;
        for fill in fills.filter(|fill| fill.request() == request.key()) {
            let count = fill.count().min(left);
            left -= count;
            offered += if fill.part() == part { count } else { 0 };
        }
        offered
    }

    fn event_fact(&self, event: &Event) -> Fact {
        let agent = self.agents[&event.agent().expect("no run reaches the cap")].clone();
        let framework = self.frameworks[&event.framework()].clone();
        let of_task = |event: &TaskEvent| TaskEventFact {
            key: number_of(event.task().id(), event.task().key()),
            agent: agent.clone(),
            framework: framework.clone(),
            reason: event.reason(),
        };
        match event {
            Event::Offer(offer) => Fact::Offered(self.offer_fact(offer)),
            Event::Rescind(_) => Fact::Rescinded { agent, framework },
            Event::InverseOffer(offer) => Fact::InverseOffered {
                agent,
                framework,
                window: offer.window(),
            },
            Event::InverseRescind(offer) => Fact::InverseRescinded {
                agent,
                framework,
                window: offer.window(),
            },
            Event::TaskEnding(event) => Fact::TaskEnding(of_task(event)),
            Event::TaskEnded(event) => Fact::TaskEnded(of_task(event)),
            unknown => panic!("the model lacks {unknown:?}"),
        }
    }

    pub(super) fn offer_fact(&self, offer: &Offer) -> OfferFact {
        OfferFact {
            agent: self.agents[&offer.agent()].clone(),
            member: self.member(offer.framework(), offer.role()),
            resources: offer.resources().clone(),
            fills: offer
                .fills()
                .iter()
                .map(|fill| FillFact {
                    request: number(fill.request()),
                    part: fill.part().map(number),
                    count: fill.count(),
                    gang_size: fill.gang_size(),
                    alternative: fill.alternative(),
                    devices: fill
                        .devices()
                        .map(|ids| shares(ids.get(GPUS), fill.resources()))
                        .collect(),
                })
                .collect(),
            devices: (offer.devices().filter(|_| offer.fills().is_empty()))
                .map(|(_, id, free)| (id, free.as_thousandths()))
                .collect(),
        }
    }
}

fn counts(stats: Stats) -> [(&'static str, usize); 12] {
    [
        ("agents", stats.agents),
        ("frameworks", stats.frameworks),
        ("roles", stats.roles),
        ("members", stats.members),
        ("offers", stats.offers),
        ("tasks", stats.tasks),
        ("filters", stats.filters),
        ("timers", stats.timers),
        ("requests", stats.requests),
        ("holds", stats.holds),
        ("inverse_offers", stats.inverse_offers),
        ("resource_names", stats.resource_names),
    ]
}

fn amounts(quantities: &Quantities) -> Amounts {
    let present = quantities
        .iter()
        .filter(|(_, amount)| *amount != Amount::ZERO);
    present
        .map(|(name, amount)| (name.to_owned(), amount.as_thousandths()))
        .collect()
}

pub(super) fn number(key: &Key) -> u64 {
    key.as_number().expect("scripts use numbers as keys")
}
