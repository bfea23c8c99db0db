//! A framework's answers to offers and inverse offers, and the filters that they set.

use std::rc::Rc;
use std::time::Duration;

use offerwheel::{Answer, EndReason, ErrorKind, FilterEnd, Resource, Resources, Time};

use super::agents::{remembered, take};
use super::alternatives::family;
use super::state::{FillId, Filter, InverseFilter, Model, Offer, Task, Term};
use super::{Outcome, require};
use crate::call::{AcceptSpec, OfferName, TaskSpec};
use crate::fact::{Amounts, Fact};
use crate::items::{firm_amounts, only};

const LONGEST_REFUSAL: Duration = Duration::from_secs(365 * 24 * 3600);
const MOST_OLDER_FILTERS: usize = 16;

impl Model {
    pub(super) fn decline(&mut self, offer: &OfferName, refuse: Duration, now: Time) -> Outcome {
        let nothing = AcceptSpec {
            offer: offer.clone(),
            operations: Vec::new(),
            tasks: Vec::new(),
            refuse,
        };
        self.accept(&nothing, now)
    }

    pub(super) fn accept(&mut self, spec: &AcceptSpec, now: Time) -> Outcome {
        self.accept_all(std::slice::from_ref(spec), now)
    }

    pub(super) fn accept_all(&mut self, specs: &[AcceptSpec], now: Time) -> Outcome {
        let mut next = self.clone();
        next.now = now;
        let mut lasting = self.lasting();
        for spec in specs {
            // Names count older offers, so they are those of the time before the call.
            let offer = self.named_offer(&spec.offer)?;
            let before = next.clone();
            next.take_offer(offer.clone(), spec)?;
            let served = fills_served(offer, &spec.tasks);
            for (task, served) in spec.tasks.iter().zip(served) {
                if task.is_protected() && served?.is_none_or(|id| !offer.fills[&id].protected) {
                    let firm = firm_amounts(&task.resources);
                    lasting = lasting.with(&offer.member.role, firm, self.is_tainted(&offer.agent));
                }
            }
            let exceeds = lasting.borrows_more_than(&self.lasting())
                || next.rose_above_a_limit(&before, |name| !self.is_pooled(name));
            require(!exceeds, ErrorKind::QuotaExceeded)?;
            next.lay_accepted(offer, &spec.tasks)?;
        }
        self.check_drawn(specs)?;
        next.note(
            specs.iter().any(|spec| !self.drawn_by(spec).is_empty()),
            "drawn_from_the_pool",
        );
        *self = next;
        Ok(())
    }

    pub(super) fn named_offer(&self, name: &OfferName) -> Outcome<&Offer> {
        (self.offers.iter())
            .filter(|offer| offer.agent == name.agent && offer.member == name.member)
            .nth(name.older)
            .ok_or(ErrorKind::UnknownOffer)
    }

    fn take_offer(&mut self, mut offer: Offer, spec: &AcceptSpec) -> Outcome {
        let AcceptSpec {
            operations,
            tasks,
            refuse,
            ..
        } = spec;
        let index = (self.offers.iter())
            .position(|o| {
                (&o.agent, &o.member, o.cycle) == (&offer.agent, &offer.member, offer.cycle)
            })
            .ok_or(ErrorKind::UnknownOffer)?;
        let role = Some(&offer.member.role);
        let (pool, total) =
            self.convert(&offer.agent, offer.resources.clone(), operations, role)?;
        // The first task with a fault decides the error.
        let mut rest = pool;
        let mut served = Vec::new();
        for (task, fill) in tasks.iter().zip(fills_served(&offer, tasks)) {
            rest = take(&rest, &self.checked_on_its_agent(task)?)?;
            served.push(fill?);
        }

        let now = self.now;
        self.offers.remove(index);
        self.known_agent(&offer.agent)?.total = total;
        for (task, served) in tasks.iter().zip(served) {
            let spec = match served {
                Some(id) => self.count_against(&mut offer, id, task),
                None => task.clone(),
            };
            self.tasks.push(Task {
                agent: offer.agent.clone(),
                member: offer.member.clone(),
                spec: remembered(self.on_its_agent(&spec)),
                pooled: self.split(&spec.resources).pooled,
                started: now,
                guess: self.guess(&offer.member),
                shield: served.map_or(Duration::ZERO, |id| offer.fills[&id].shield),
                ending_since: None,
                devices: Amounts::new(),
                alternative: served.and_then(|id| offer.fills[&id].alternative),
            });
        }
        if let Some(term) = term(*refuse, now) {
            // A shared volume can serve further tasks, but one that was taken is not refused.
            let untaken = tasks.iter().fold(rest, |rest, task| {
                rest.saturating_sub(&only(&task.resources, Resource::is_shared))
            });
            self.set_filter(&offer, untaken.intersection(&offer.resources), term);
        }
        Ok(())
    }

    /// Takes a task off a fill and its request, and gives it what it inherits from them.
    fn count_against(
        &mut self,
        offer: &mut Offer,
        (id, part): FillId,
        task: &TaskSpec,
    ) -> TaskSpec {
        let fill = offer
            .fills
            .get_mut(&(id, part))
            .expect("it was found there");
        let group = (fill.of_gang > 0).then_some(fill.key);
        fill.of_gang = fill.of_gang.saturating_sub(1);
        if fill.count > 0 {
            fill.count -= 1;
            let family = family(id, fill.alternative);
            for request in self.requests.iter_mut().filter(|it| it.family() == family) {
                let count = &mut Rc::make_mut(&mut request.spec).parts[part].count;
                *count = count.saturating_sub(1);
            }
        }
        TaskSpec {
            request: Some(fill.key),
            part: fill.part,
            group: task.group.or(group),
            priority: task.priority.or(Some(fill.priority)),
            duration: task.duration.or(fill.duration),
            preemptible: task.preemptible.or(Some(!fill.protected)),
            ..task.clone()
        }
    }

    pub(super) fn release(&mut self, key: u64) -> Outcome {
        let index = self.tasks.iter().position(|task| task.spec.key == key);
        let task = self.tasks.remove(index.ok_or(ErrorKind::UnknownTask)?);
        self.learn_from(&task);
        if task.is_ending() {
            let event = task.event(EndReason::Released);
            self.task_events.push(Fact::TaskEnded(event));
        }
        Ok(())
    }

    pub(super) fn answer_inverse_offer(
        &mut self,
        agent: &str,
        framework: &str,
        answer: Answer,
        refuse: Duration,
        now: Time,
    ) -> Outcome {
        self.known_agent(agent)?;
        self.known_framework(framework)?;
        let index = (self.inverse_offers.iter())
            .position(|offer| offer.agent == agent && offer.framework == framework)
            .ok_or(ErrorKind::UnknownInverseOffer)?;

        self.now = now;
        self.inverse_offers.remove(index);
        self.known_agent(agent)?
            .answers
            .insert(framework.to_owned(), answer);
        if let Some(term) = term(refuse, now) {
            let agent = agent.to_owned();
            let framework = framework.to_owned();
            self.inverse_filters.push(InverseFilter {
                agent,
                framework,
                term,
            });
        }
        Ok(())
    }

    pub(super) fn set_filter(&mut self, offer: &Offer, resources: Resources, term: Term) {
        if resources.is_empty() {
            return;
        }
        let same_pair = |f: &Filter| f.agent == offer.agent && f.member == offer.member;
        self.end_filters(FilterEnd::Replaced, |old| {
            same_pair(old) && resources.contains(&old.resources) && term.ends >= old.term.ends
        });
        let older: Vec<&Filter> = self.filters.iter().filter(|old| same_pair(old)).collect();
        if older.len() >= MOST_OLDER_FILTERS
            && let Some(first) = older.into_iter().min_by_key(|old| old.term.ends).cloned()
        {
            self.end_filters(FilterEnd::Evicted, |old| {
                same_pair(old)
                    && (&old.resources, old.term.ends) == (&first.resources, first.term.ends)
            });
        }
        let agent = offer.agent.clone();
        let member = offer.member.clone();
        self.filters.push(Filter {
            agent,
            member,
            resources,
            term,
        });
    }
}

fn term(refuse: Duration, now: Time) -> Option<Term> {
    (!refuse.is_zero()).then(|| Term {
        ends: now + refuse.min(LONGEST_REFUSAL),
        saw_cycle: false,
    })
}

/// The fill that each task counts against, if the offer has any. Among those of one request's
/// alternatives, it is the first that has the task's shape and tasks left.
pub(super) fn fills_served(offer: &Offer, tasks: &[TaskSpec]) -> Vec<Outcome<Option<FillId>>> {
    let mut served = Vec::new();
    for task in tasks {
        let mut named = Vec::from_iter(offer.fills.iter().filter(|(_, fill)| {
            task.request.is_none_or(|key| key == fill.key)
                && task.part.is_none_or(|p| Some(p) == fill.part)
        }));
        named.sort_by_key(|(id, fill)| {
            let taken = served.iter().filter(|it| **it == Ok(Some(**id))).count();
            (
                fill.key,
                fill.part,
                fill.shape.whole() != task.resources,
                taken as u64 >= fill.count,
            )
        });
        named.dedup_by_key(|(_, fill)| (fill.key, fill.part));
        served.push(match named[..] {
            [(only, _)] => Ok(Some(*only)),
            [] if task.request.is_none() && task.part.is_none() => Ok(None),
            _ => Err(ErrorKind::InvalidTask),
        });
    }
    served
}
