//! Taking more without an offer: what a task grows by, and what an accept draws from the pool.
//!
//! Each may have only what a cycle could give a new task of its role.

use std::borrow::Cow;

use super::Cluster;
use crate::cycle::Cycle;
use crate::index::{Amounts, Index, Ledger, Pass, Reach};
use crate::state::{MemberIx, RunTime};
use crate::value::{AgentIx, Amount, Key, Lot, Name, Resources, Result, Time, When, bail};

/// What one task is to have beyond what it holds, or has been offered.
pub(super) struct Growth<'a> {
    pub(super) task: &'a Key,
    pub(super) member: MemberIx,
    pub(super) agent: AgentIx,
    /// What it takes of its agent. The caller has checked that this is free.
    pub(super) local: Lot,
    pub(super) pooled: Resources,
    /// How much longer it is expected to run.
    pub(super) run: RunTime,
}

impl Growth<'_> {
    /// The amounts of this growth that count against quota.
    pub(super) fn firm(&self, index: &Index) -> Amounts {
        let mut firm = index.catalog.tally(&self.local.resources).firm;
        firm += &index.catalog.tally(&self.pooled).firm;
        firm
    }
}

/// A resource of which a task asks for too much, and how much more it may have.
struct Refusal<'a> {
    task: &'a Key,
    name: Name,
    most: Amount,
}

impl Cluster {
    /// Checks that all of `growths` are allowed, one after another.
    #[cold]
    pub(super) fn check_growth(&self, growths: &[Growth<'_>], now: Time) -> Result<()> {
        let Some(first) = growths.first().filter(|_| !self.is_following()) else {
            return Ok(());
        };
        if self.state.is_recovering() {
            bail!(
                InsufficientResources,
                "task {:?} can take nothing more until recovery is over",
                first.task
            );
        }
        self.check_pool_left(growths)?;
        if let Some(Refusal { task, name, most }) =
            first_beyond_quota(&self.index, growths, |_| When::Never)
        {
            bail!(
                QuotaExceeded,
                "task {task:?} can take only {most} more {name}: a limit, or what is kept for other roles' guarantees, leaves no more"
            );
        }
        self.check_not_booked(growths, now)
    }

    fn check_pool_left(&self, growths: &[Growth<'_>]) -> Result<()> {
        let mut taken = Resources::new();
        for Growth { task, pooled, .. } in growths {
            for (name, amount) in pooled.scalar_sums() {
                let column = self.index.catalog.column(name);
                let left = column.and_then(|column| self.index.ledger.pool_left(column));
                let left = left.unwrap_or(0) - taken.size_of(name);
                if amount > left {
                    let [amount, left] = [amount, left].map(Amount::from_thousandths);
                    bail!(
                        InsufficientResources,
                        "task {task:?} needs {amount} more {name}, but the pool has only {left} left"
                    );
                }
            }
            taken.add(pooled);
        }
        Ok(())
    }

    /// Checks that no hold has booked what the tasks would take. Only a cycle knows what holds
    /// withhold, so this opens one on a copy of the index.
    fn check_not_booked(&self, growths: &[Growth<'_>], now: Time) -> Result<()> {
        let state = &self.state;
        let is_on = |agent| {
            growths
                .iter()
                .any(|it| !it.local.is_empty() && state.agents.id(it.agent) == agent)
        };
        let mut holds = state.holds.iter();
        if !holds.any(|hold| !self.index.ledger.is_unused() || hold.booking.agents().any(is_on)) {
            return Ok(());
        }
        let mut index = self.index.clone();
        index.now = now;
        let cycle = Cycle::open(state, &mut index, state.counters.cycles + 1);
        let cluster = cycle.cluster();
        let forecast = cycle.forecast();
        let on_agent = growths.iter().find(|it| {
            !forecast
                .free_for(cluster, it.agent, it.run)
                .contains(&it.local)
        });
        let in_quota = || {
            first_beyond_quota(cluster.index, growths, |run| {
                forecast.end_for_quota(run, now)
            })
        };
        if let Some(task) = on_agent
            .map(|it| it.task)
            .or_else(|| Some(in_quota()?.task))
        {
            bail!(
                InsufficientResources,
                "what task {task:?} needs is booked for a request, which is to start before the task is expected to end"
            );
        }
        Ok(())
    }
}

fn first_beyond_quota<'a>(
    index: &Index,
    growths: &[Growth<'a>],
    end: impl Fn(RunTime) -> When,
) -> Option<Refusal<'a>> {
    let mut ledger = Cow::<Ledger>::Borrowed(&index.ledger);
    for (at, growth) in growths.iter().enumerate() {
        let role = index.members[growth.member].role;
        let is_tainted = index.stocks[growth.agent].is_tainted;
        let end = end(growth.run);
        let firm = growth.firm(index);

        let reach = if is_tainted {
            Reach::TaintedOnly
        } else {
            Reach::Anywhere
        };
        let allowance = ledger
            .allowance_until(role, &index.stocks.supply().firm, end)
            .within(reach);
        let mut bounds = allowance.bounds().iter();
        if let Some(bound) = bounds.find(|bound| firm.get(bound.column) > bound.most(Pass::First)) {
            return Some(Refusal {
                task: growth.task,
                name: bound.name.clone(),
                most: Amount::from_thousandths(bound.most(Pass::First)),
            });
        }
        drop(allowance);
        if at + 1 < growths.len() {
            ledger.to_mut().draw_on_caps(role, &firm, end, !is_tainted);
            ledger.to_mut().consume(role, &firm);
        }
    }
    None
}
