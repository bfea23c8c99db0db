//! Victims on any agent, so that quota allows a batch.

use super::rights::{Rights, Victim};
use super::search::is_tolerable;
use super::trial::Trial;
use super::units::UnitIx;
use crate::index::{Amounts, Column, Limiter, Pass};
use crate::value::{AgentIx, Resources};

/// How many victims, in their order, are compared with one that seems too large.
const MAX_COMPARED: usize = 1024;

/// An amount by which quota falls short.
#[derive(Clone, Copy)]
struct Shortfall {
    column: Column,
    amount: u64,
    /// Whose limit it is. `None` for what is kept free for guarantees.
    limiter: Option<Limiter>,
}

/// What the places of a batch have taken from the agents that guarantees count on. A cycle checks
/// quota while that is still free.
#[derive(Debug, Default)]
pub(super) struct TakenSupply {
    /// The firm amounts taken, or `None` if only limits apply. That is so if all places are on
    /// tainted agents, or every guarantee is lent.
    pub(super) supply: Option<Amounts>,
}

impl TakenSupply {
    pub(super) fn of<'r>(
        trial: &Trial<'_>,
        places: impl Iterator<Item = (AgentIx, &'r Resources)>,
    ) -> Self {
        let mut supply = None::<Amounts>;
        for (_, resources) in places
            .filter(|&(agent, _)| trial.keeps_headroom() && !trial.index.stocks[agent].is_tainted)
        {
            *supply.get_or_insert_default() += &trial.index.catalog.tally(resources).firm;
        }
        Self { supply }
    }
}

/// Evicts units until quota allows the batch, and returns whether that succeeded. It adds them to
/// `victims` either way.
pub(super) fn relieve(
    trial: &mut Trial<'_>,
    rights: &Rights<'_>,
    room: &TakenSupply,
    victims: &mut impl Extend<Victim>,
) -> bool {
    while let Some(shortfall) = shortfall(trial, rights, room) {
        let Some(victim) = shortfall.next_victim(trial, rights) else {
            return false;
        };
        trial.evict(victim.0);
        victims.extend([victim]);
    }
    true
}

pub(super) fn is_allowed(trial: &Trial<'_>, rights: &Rights<'_>, room: &TakenSupply) -> bool {
    shortfall(trial, rights, room).is_none()
}

fn shortfall(trial: &Trial<'_>, rights: &Rights<'_>, room: &TakenSupply) -> Option<Shortfall> {
    let member = rights.standing.member;
    let needed = &rights.need.firm;
    let role = trial.index.members[member].role;
    let mut supply = trial.supply().clone();
    room.supply.iter().for_each(|taken| supply += taken);
    trial
        .index
        .ledger
        .allowance(role, &supply)
        .bounds()
        .iter()
        .find_map(|bound| {
            let column = bound.column;
            let amount = needed.get(bound.column);
            let (has, limiter) = match room.supply {
                _ if bound.room < amount => (
                    bound.room,
                    trial
                        .index
                        .ledger
                        .first_limit_short_of(role, column, amount),
                ),
                Some(_) => (bound.available(Pass::First), None),
                None => return None,
            };
            (has < amount).then(|| Shortfall {
                column,
                amount: amount - has,
                limiter,
            })
        })
}

impl Shortfall {
    /// The first victim in their order that helps, and is at most twice the size that would do.
    fn next_victim(self, trial: &Trial<'_>, rights: &Rights<'_>) -> Option<Victim> {
        let size = |&(unit, _): &Victim| trial.units[unit].size;
        let mut candidates = self.candidates(trial, rights);
        let first = candidates.next()?;
        let total = trial.index.catalog.totals().get(self.column);
        if is_tolerable(size(&first), self.amount as f64 / total as f64) {
            return Some(first);
        }

        let in_order = Vec::from_iter([first].into_iter().chain(candidates.take(MAX_COMPARED)));
        let mut smallest = in_order.clone();
        smallest.sort_by(|a, b| size(a).total_cmp(&size(b)));
        let mut least = f64::INFINITY;
        let mut sum = 0.0;
        let mut lacking = self.amount;
        for victim in &smallest {
            let gives = self.given_by(trial, victim.0);
            if gives >= self.amount {
                least = least.min(size(victim));
            }
            sum += if lacking > 0 { size(victim) } else { 0.0 };
            lacking = lacking.saturating_sub(gives);
        }
        let least = if lacking == 0 { least.min(sum) } else { least };
        in_order
            .into_iter()
            .find(|victim| is_tolerable(size(victim), least))
    }

    fn candidates<'t>(
        self,
        trial: &'t Trial<'_>,
        rights: &'t Rights<'_>,
    ) -> impl Iterator<Item = Victim> + 't {
        let kinds = [true, false]
            .into_iter()
            .skip(usize::from(!trial.units.any_revocable));
        let units = kinds.flat_map(move |revocable| {
            let members = trial.ranking.last_first().filter(move |&member| {
                let role = trial.index.members[member].role;
                self.limiter
                    .is_none_or(|limiter| trial.index.ledger.is_under(role, limiter))
                    && rights.may_take_from(trial, member)
            });
            let units =
                members.flat_map(|member| trial.units.of_member(member).iter().rev().copied());
            units.filter(move |&unit| {
                !trial.is_evicted(unit) && trial.units[unit].is_revocable == revocable
            })
        });
        units.filter_map(move |unit| {
            trial.count_work(1);
            let helps = self.given_by(trial, unit) > 0 && rights.reaches(trial, unit);
            Some((unit, helps.then(|| rights.ground(trial, unit, &[]))??))
        })
    }

    /// How much of the name the unit would give up. Headroom counts only on the agents that guarantees count on.
    fn given_by(self, trial: &Trial<'_>, unit: UnitIx) -> u64 {
        let unit = &trial.units[unit];
        let counts = |&task| {
            let stock = &trial.index.stocks[trial.state.tasks[task].agent];
            stock.active && !stock.is_tainted
        };
        match self.limiter.is_some() || unit.tasks.iter().any(counts) {
            true => unit.tally.firm.get(self.column),
            false => 0,
        }
    }
}
