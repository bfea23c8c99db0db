//! The two passes of a cycle without holds, under the exact rules.
//!
//! The rules say whose turn it is, and all of each plain offer. Only the places of a request's
//! tasks are taken from the allocator. It does not tell in which order it took them, so this
//! searches for an order in which its decision comes out.

use std::collections::BTreeSet;

use offerwheel::{AgentOrder, Fairness, Resources};

use crate::call::Member;
use crate::items::{amount, gpus, scalars};
use crate::model::batch::Batch;
use crate::model::decision::Grant;
use crate::model::hash::{agent_position, pass_start};
use crate::model::offers::Pass;
use crate::model::state::{Model, RequestId};
use crate::model::{Verdict, ensure};

/// The state after the passes, or else what went wrong in the first order that was tried.
pub(super) fn search(start: &Model, grants: &[Grant]) -> Verdict<Model> {
    let mut choices = Choices::default();
    let mut first_fault = None;
    loop {
        match Replay::new(start, grants, &mut choices).run() {
            Ok(end) => return Ok(end),
            Err(fault) if choices.go_back() => first_fault = first_fault.or(Some(fault)),
            Err(fault) => return Err(first_fault.unwrap_or(fault)),
        }
    }
}

/// A depth-first search, which runs from the start for each path.
#[derive(Default)]
struct Choices {
    /// The option taken at each fork, and how many there are.
    path: Vec<(usize, usize)>,
    depth: usize,
    /// The states in which an order was chosen. Reaching one again by another path is of no use.
    seen: BTreeSet<String>,
}

impl Choices {
    fn choose(&mut self, options: usize) -> usize {
        if self.depth == self.path.len() {
            self.path.push((0, options));
        }
        self.depth += 1;
        self.path[self.depth - 1].0
    }

    /// Moves on to the next path, if there is one.
    fn go_back(&mut self) -> bool {
        self.depth = 0;
        while let Some((taken, options)) = self.path.pop() {
            if taken + 1 < options {
                self.path.push((taken + 1, options));
                return true;
            }
        }
        false
    }
}

struct Replay<'a> {
    model: Model,
    grants: &'a [Grant],
    choices: &'a mut Choices,
    /// The indexes of the batches that have yet to be placed.
    left: Vec<usize>,
    pass: Pass,
    /// The agents as `pack` orders them for this cycle.
    packed: Vec<String>,
    /// The subscriptions whose turn has placed nothing in this pass.
    done: Vec<Member>,
    left_out: Vec<RequestId>,
    /// Who could take something under `hdrf`, as last judged.
    unblocked: BTreeSet<Member>,
    /// The scalars that were not exhausted when everyone was last judged.
    available: BTreeSet<String>,
}

impl<'a> Replay<'a> {
    fn new(start: &Model, grants: &'a [Grant], choices: &'a mut Choices) -> Self {
        let packs = start.settings.agent_order == AgentOrder::Pack;
        Self {
            model: start.clone(),
            grants,
            choices,
            left: (0..grants.len())
                .filter(|&at| grants[at].batch.is_some())
                .collect(),
            pass: Pass::First,
            packed: if packs {
                by_load(start, -1.0)
            } else {
                Vec::new()
            },
            done: Vec::new(),
            left_out: Vec::new(),
            unblocked: BTreeSet::new(),
            available: BTreeSet::new(),
        }
    }

    fn run(mut self) -> Verdict<Model> {
        // Without quota nobody has a claim, and so a first pass could give nothing.
        if !self.model.quotas.is_empty() {
            self.make_pass(Pass::First)?;
        }
        self.make_pass(Pass::Second)?;
        ensure(
            self.left.is_empty(),
            "a request is filled out of turn, or beyond its quota",
        )?;
        for grant in self.grants.iter().filter(|grant| grant.batch.is_none()) {
            let (agent, resources) = &grant.takes[0];
            let mut offers = self
                .model
                .offers
                .iter()
                .filter(|offer| offer.cycle == self.model.cycles);
            let is_due = offers.any(|it| {
                it.member == grant.member
                    && it.agent == *agent
                    && it.resources == *resources
                    && it.devices == grant.devices
            });
            ensure(is_due, "a plain offer is more than the rules give")?;
        }
        Ok(self.model)
    }

    fn make_pass(&mut self, pass: Pass) -> Verdict {
        self.pass = pass;
        self.done.clear();
        self.left_out.clear();
        self.judge_everyone();
        let mut visited = BTreeSet::new();
        while let Some(agent) = self
            .agent_order()
            .into_iter()
            .find(|it| !visited.contains(it))
        {
            while !self.visit(&agent)? {}
            visited.insert(agent);
        }
        while self.take_next_turn(None)? {}
        Ok(())
    }

    fn agent_order(&self) -> Vec<String> {
        let model = &self.model;
        let mut agents = Vec::from_iter(model.active_agents().cloned());
        match model.settings.agent_order {
            AgentOrder::Name => agents,
            AgentOrder::Pack => self.packed.clone(),
            AgentOrder::Spread => by_load(model, 1.0),
            AgentOrder::Shuffled | AgentOrder::LeastWaste => {
                let seed = model.settings.seed;
                let start = pass_start(seed, model.cycles, self.pass as u64);
                agents.sort_by_cached_key(|agent| agent_position(seed, agent).wrapping_sub(start));
                agents
            }
            unknown => panic!("the model lacks {unknown:?}"),
        }
    }

    /// Tries each plain subscription on one agent. False means that the visit must start over.
    fn visit(&mut self, agent: &str) -> Verdict<bool> {
        let model = &self.model;
        let is_plain = |member: &Member| !model.is_on_request(member) && model.is_served(member);
        let plain = Vec::from_iter(model.subscriptions().filter(is_plain));
        // The order takes long to work out, and matters only if someone would get an offer.
        if self.first_taker(agent, &mut plain.iter()).is_none() {
            return Ok(true);
        }
        let order = model.fair_order(plain, &self.unblocked);
        let mut untried = order.iter();
        while let Some((member, candidate)) = self.first_taker(agent, &mut untried) {
            if self.take_next_turn(Some(member))? {
                while self.take_next_turn(Some(member))? {}
                return Ok(false);
            }
            let devices = self.model.device_room(agent).emptiest(gpus(&candidate));
            let offer = &self
                .model
                .give(member, agent, &candidate, &devices)
                .resources;
            let has_it = |grant: &Grant| {
                let (on, resources) = &grant.takes[0];
                grant.member == *member && on == agent && resources.contains(offer)
            };
            if !self.grants.iter().any(has_it) {
                return Err(format!(
                    "a plain offer is due: {offer} of {agent} to {member:?}"
                ));
            }
            self.judge_after(member);
            if self.model.settings.fairness == Fairness::Hdrf {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Tries `members` until one has a candidate on the agent.
    fn first_taker<'m>(
        &self,
        agent: &str,
        members: &mut std::slice::Iter<'m, Member>,
    ) -> Option<(&'m Member, Resources)> {
        members.as_slice().first()?;
        let offerable = Some(self.model.offerable(agent)).filter(|it| !it.is_empty())?;
        let ledger = self.model.ledger();
        members.find_map(|member| {
            Some((
                member,
                self.model
                    .candidate(member, agent, &offerable, self.pass, &ledger)?,
            ))
        })
    }

    /// False means that no turn was left before `rival` in the fair order.
    fn take_next_turn(&mut self, rival: Option<&Member>) -> Verdict<bool> {
        let model = &self.model;
        let waits = |member: &Member| {
            !self.done.contains(member)
                && model.wants_tasks(member)
                && model.is_served(member)
                && !model.waits_for_agents(member)
        };
        let waiting = model.subscriptions().filter(waits).chain(rival.cloned());
        let first = model
            .fair_order(waiting.collect(), &self.unblocked)
            .into_iter()
            .next();
        let Some(member) = first.filter(|first| Some(first) != rival) else {
            return Ok(false);
        };
        self.take_turn(&member)?;
        self.judge_after(&member);
        Ok(true)
    }

    /// The member's first request that can start a batch must do so.
    fn take_turn(&mut self, member: &Member) -> Verdict {
        let queue = self
            .model
            .wanting(member)
            .filter(|it| !self.left_out.contains(&it.id));
        for request in Vec::from_iter(queue.cloned()) {
            let batch = self.model.batch(&request);
            let ledger = self.model.ledger();
            if batch.is_within_room(&ledger)
                && (self.pass == Pass::Second || batch.has_claim(&ledger))
            {
                let spares_guarantees = batch.spares_guarantees(&ledger, self.pass);
                if let Some(at) = self.next_grant(&batch, spares_guarantees)? {
                    self.left.retain(|other| *other != at);
                    self.model.fill(&batch, &self.grants[at].slots);
                    return Ok(());
                }
                if self.can_start(&batch, spares_guarantees) {
                    let key = request.spec.key;
                    return Err(format!(
                        "a request that could start in its turn is passed over: {key} of {member:?}"
                    ));
                }
            }
            self.left_out.push(request.id);
        }
        self.done.push(member.clone());
        Ok(())
    }

    /// One of the allocator's grants that could be this batch.
    fn next_grant(&mut self, batch: &Batch, spares_guarantees: bool) -> Verdict<Option<usize>> {
        let grants = self.grants;
        let is_it = |&at: &usize| {
            let Grant {
                batch: own, slots, ..
            } = &grants[at];
            grants[at].is_for(&batch.request)
                && own
                    .as_ref()
                    .is_some_and(|own| own.gang_size == batch.gang_size)
                && slots.iter().any(|slot| slot.part == batch.lots[0].part)
                && batch.request.fits(slots, |agent| self.model.room(agent))
                && (spares_guarantees || self.model.are_all_tainted(slots))
        };
        let mut options = Vec::from_iter(self.left.iter().copied().filter(is_it));
        options.dedup_by_key(|at| &grants[*at].slots);
        if options.len() < 2 {
            return Ok(options.pop());
        }
        // Any order would do, but this one is the likeliest.
        let order = self.agent_order();
        options.sort_by_key(|&at| order.iter().position(|it| *it == grants[at].slots[0].agent));
        if self.choices.depth == self.choices.path.len() {
            let state = (
                &self.left,
                self.pass,
                &self.unblocked,
                self.model.offers.len(),
            );
            ensure(
                self.choices.seen.insert(format!("{state:?}")),
                "this has been tried",
            )?;
        }
        Ok(Some(options[self.choices.choose(options.len())]))
    }

    fn can_start(&mut self, batch: &Batch, spares_guarantees: bool) -> bool {
        self.model
            .can_start(batch, self.model.free_space(), spares_guarantees)
            && (!batch.may_be_missed() || self.choices.choose(2) == 0)
    }

    fn judge_everyone(&mut self) {
        if self.model.settings.fairness == Fairness::Hdrf {
            let members = Vec::from_iter(self.model.subscriptions());
            self.unblocked = members.into_iter().filter(|it| self.can_take(it)).collect();
            self.available = self.model.available();
        }
    }

    /// Follows a turn or a plain offer of `member`.
    fn judge_after(&mut self, member: &Member) {
        if self.model.settings.fairness != Fairness::Hdrf {
            return;
        }
        if self.model.available() != self.available {
            self.judge_everyone();
        } else if self.can_take(member) {
            self.unblocked.insert(member.clone());
        } else {
            self.unblocked.remove(member);
        }
    }

    fn can_take(&mut self, member: &Member) -> bool {
        let model = &self.model;
        if !model.is_served(member) {
            return false;
        }
        let ledger = model.ledger();
        if !model.is_on_request(member) {
            let has_enough = |agent: &String| {
                let usable = model.usable(member, &model.offerable(agent));
                model.passes_checks(member, agent)
                    && model
                        .is_big_enough(member, &model.cut_to_reach(member, agent, &usable, &ledger))
            };
            return !model.has_filters(member) && model.active_agents().any(has_enough);
        }
        let batches = model.wanting(member).map(|request| model.batch(request));
        let allowed = batches.filter(|batch| batch.is_within_room(&ledger));
        let allowed = Vec::from_iter(allowed.map(|batch| (batch.is_within_reach(&ledger), batch)));
        allowed
            .iter()
            .any(|(spares_guarantees, batch)| self.can_start(batch, *spares_guarantees))
    }
}

/// The active agents by their load times `sign`, and then by name.
fn by_load(model: &Model, sign: f64) -> Vec<String> {
    let unshared = |all: &Resources| scalars(all.iter().filter(|item| !item.is_shared()));
    let load = |agent: &str| {
        let free = unshared(&model.free(agent));
        let totals = unshared(&model.agents[agent].total).into_iter();
        let fractions =
            totals.map(|(name, total)| (total - amount(&free, &name)) as f64 / total as f64);
        fractions.fold(0.0, f64::max)
    };
    let mut agents = Vec::from_iter(model.active_agents().map(|it| (sign * load(it), it)));
    agents.sort_by(|a, b| a.partial_cmp(b).expect("loads are numbers"));
    agents.into_iter().map(|(_, agent)| agent.clone()).collect()
}
