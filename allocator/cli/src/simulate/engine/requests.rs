//! Frameworks that ask for what they need: a request for each gang and each other kind that waits.
//!
//! With backfill every job has its own, or it could pass older jobs of other kinds.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::Context;
use offerwheel::limits::MAX_TASKS_PER_ACCEPT;
use offerwheel::{Fill, Framework, Offer, Quantities, Request, Role, Task};

use super::asking;
use super::role_queue::{RoleQueue, Ticket};
use super::world::{Scheduler, World};
use crate::policy::Hold;
use crate::simulate::model::{Kind, Scenario};

#[derive(Debug)]
pub(super) struct RequestScheduler {
    hold: Option<Hold>,
    backfill: bool,
    /// Each role's queue of requests.
    queues: Vec<RoleQueue>,
    /// Every ticket, open or deferred, by its request's key.
    tickets: HashMap<u64, Ticket>,
    /// For each kind, the ticket that its waiting jobs share. It is `None` if each job has its own.
    shared: Vec<Option<Ticket>>,
    /// The gangs whose offers are being answered, by their request's key.
    starting: HashMap<u64, Starting>,
    next_key: u64,
}

#[derive(Debug)]
struct Starting {
    job: usize,
    tasks_launched: u64,
}

impl RequestScheduler {
    pub(super) fn new(
        Scenario { trace, .. }: &Scenario,
        hold: Option<Hold>,
        backfill: bool,
    ) -> Self {
        Self {
            hold,
            backfill,
            queues: vec![RoleQueue::default(); trace.roles.len()],
            tickets: HashMap::new(),
            shared: vec![None; trace.kinds.len()],
            starting: HashMap::new(),
            next_key: 0,
        }
    }

    fn enqueue(&mut self, world: &mut World<'_>, id: usize) -> anyhow::Result<()> {
        let kinds = &world.scenario.trace.kinds;
        let kind = &kinds[id];
        let ticket = Ticket {
            priority: Reverse(kind.terms.priority),
            key: self.next_key,
            kind: id,
        };
        self.next_key += 1;
        self.tickets.insert(ticket.key, ticket);
        self.shared[id] = (!self.queues_singly(kind)).then_some(ticket);
        if let Some(last) = self.queues[kind.role].push(ticket) {
            let withdrawal = asking::withdrawal(&kinds[last.kind], last.key);
            send(world, kind.role, withdrawal)?;
        }
        self.open_deferred(world, kind.role)
    }

    fn open_deferred(&mut self, world: &mut World<'_>, role: usize) -> anyhow::Result<()> {
        while let Some(ticket) = self.queues[role].open_next() {
            self.request(world, ticket)?;
        }
        Ok(())
    }

    fn request(&self, world: &mut World<'_>, ticket: Ticket) -> offerwheel::Result<()> {
        let trace = &world.scenario.trace;
        let kind = &trace.kinds[ticket.kind];

        let request = if kind.is_gang() {
            asking::for_gang(trace, kind, ticket.key)
        } else if self.backfill {
            asking::for_jobs(trace, kind, ticket.key, 1)
        } else {
            let count = world.backlog.count_of_kind(ticket.kind) as u64;
            asking::for_jobs(trace, kind, ticket.key, count)
        };
        let reaches = |size: &Quantities| {
            size.iter()
                .all(|(name, least)| kind.resources.amount(name) >= least)
        };
        let request = match &self.hold {
            Some(Hold::Never) => request.hold(false),
            Some(Hold::From(size)) if reaches(size) => request.hold(true),
            _ => request,
        };
        send(world, kind.role, request)
    }

    fn ticket_of(&self, fill: &Fill) -> anyhow::Result<Ticket> {
        let key = fill.request().as_number();
        let ticket = key.and_then(|key| self.tickets.get(&key));
        ticket.copied().context("a fill for no request")
    }

    fn close(&mut self, role: usize, ticket: Ticket) {
        self.queues[role].close(ticket);
        self.tickets.remove(&ticket.key);
        self.starting.remove(&ticket.key);
        self.shared[ticket.kind] = None;
    }

    /// Makes one task of a gang. The gang's other offers come from the same cycle, so all its tasks
    /// start at one instant.
    fn take_gang_task(
        &mut self,
        world: &mut World<'_>,
        ticket: Ticket,
        fill: &Fill,
    ) -> anyhow::Result<(usize, Task)> {
        let gang = match self.starting.entry(ticket.key) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Starting {
                job: world.backlog.pop(ticket.kind).context("a gang of no job")?,
                tasks_launched: 0,
            }),
        };
        let task = (
            gang.job,
            fill.task(world.task_key(gang.job, gang.tasks_launched)),
        );
        gang.tasks_launched += 1;
        let kind = &world.scenario.trace.kinds[ticket.kind];
        if gang.tasks_launched == kind.nodes() {
            self.close(kind.role, ticket);
        }
        Ok(task)
    }
}

fn send(world: &mut World<'_>, role: usize, request: Request) -> offerwheel::Result<()> {
    let name = &world.scenario.trace.roles[role];
    world
        .allocator
        .request(world.frameworks[role], name, request)
}

impl Scheduler for RequestScheduler {
    fn framework(role: &Role) -> Framework {
        Framework::new(role.as_str())
            .role(role.clone())
            .on_request(true)
    }

    fn queues_singly(&self, kind: &Kind) -> bool {
        self.backfill || kind.is_gang()
    }

    fn queued(&mut self, world: &mut World<'_>, kinds: &[usize]) -> anyhow::Result<()> {
        for &kind in kinds {
            let queue = &self.queues[world.scenario.trace.kinds[kind].role];
            match self.shared[kind] {
                Some(ticket) if queue.is_open(ticket) => self.request(world, ticket)?,
                Some(_) => {}
                None => self.enqueue(world, kind)?,
            }
        }
        Ok(())
    }

    fn answer(&mut self, world: &mut World<'_>, role: usize, offer: &Offer) -> anyhow::Result<()> {
        let mut tasks = Vec::new();
        for fill in offer.fills().iter().filter(|it| it.gang_size().is_some()) {
            let ticket = self.ticket_of(fill)?;
            for _ in 0..fill.count() {
                tasks.push(self.take_gang_task(world, ticket, fill)?);
            }
        }
        for fill in offer.fills().iter().filter(|it| it.gang_size().is_none()) {
            let ticket = self.ticket_of(fill)?;
            // What one accept cannot take is wanted again, and comes in the next cycle.
            let count = (fill.count() as usize).min(MAX_TASKS_PER_ACCEPT - tasks.len());
            let jobs = (0..count).map_while(|_| world.backlog.pop(ticket.kind));
            tasks.extend(jobs.map(|job| (job, fill.task(job as u64))));
            if self.backfill || world.backlog.count_of_kind(ticket.kind) == 0 {
                self.close(role, ticket);
            }
        }
        world.launch(offer, tasks)?;
        self.open_deferred(world, role)
    }
}
