//! Going round the agents in the order of the pass under way.

use std::cmp::Ordering;

use super::cohorts::CohortIx;
use super::lists::{Lineup, Scope, Seat, Seats, compare};
use super::rung::{Floor, Rung};
use crate::index::amounts::Outline;
use crate::state::Agents;
use crate::store::Position;
use crate::value::AgentIx;

/// Some of the agents, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AgentList {
    Scope(Scope),
    Cohort(CohortIx),
}

/// How far a search has come in this pass's order. It survives changes to the lists.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cursor {
    /// Whether the search has passed the end of the ring and gone on from its beginning.
    wrapped: bool,
    /// Whether the search goes on after `last`, and does not try it again.
    passed: bool,
    last: Option<Seat>,
    /// The position from which the search goes on, if there is no `last`.
    from: u64,
    /// Where `last` was in its list. If it is still there, resuming needs no search.
    hint: Position,
}

impl Cursor {
    /// The agent that the search found last.
    #[inline]
    pub(crate) fn agent(&self) -> Option<AgentIx> {
        self.last.map(|seat| seat.agent)
    }

    /// Makes the search go on after the agent that it found last.
    #[inline]
    pub(crate) fn pass(&mut self) {
        self.passed = true;
    }

    /// Moves a search of the ladder forward to a rung, unless it has come that far already.
    #[inline]
    pub(crate) fn skip_to(&mut self, Rung(from): Rung) {
        if self.last.map_or(self.from, |seat| seat.position) < from {
            *self = Self {
                from,
                ..Self::default()
            };
        }
    }

    /// Orders two cursors that have found an agent by how far they have come.
    #[inline]
    pub(crate) fn cmp_in(&self, other: &Self, agents: &Agents) -> Ordering {
        let seats = self.last.zip(other.last);
        let by_seat = || seats.map_or(Ordering::Equal, |(a, b)| compare(&a, &b, agents));
        self.wrapped.cmp(&other.wrapped).then_with(by_seat)
    }

    /// Where in `list` the search goes on, in a pass that begins at `start`.
    #[inline]
    fn resume(&self, list: &Seats, start: u64, agents: &Agents) -> Position {
        let skipped = if self.passed {
            Ordering::Equal
        } else {
            Ordering::Less
        };
        match &self.last {
            None => list.seek(|seat| seat.position < start.max(self.from)),
            Some(last) if list.get(self.hint) != Some(last) => {
                list.seek(|seat| compare(seat, last, agents) <= skipped)
            }
            Some(_) if self.passed => self.hint.following(),
            Some(_) => self.hint,
        }
    }

    /// Searches to the end of the ring, and then from its beginning up to `start`. `find` must
    /// return the next seat that is wanted, or the first at or past the position that it is given.
    #[inline]
    fn go_round(
        &mut self,
        mut at: Position,
        start: u64,
        mut find: impl FnMut(&mut Position, Option<u64>) -> Option<Seat>,
    ) -> Option<AgentIx> {
        let mut wrapped = self.wrapped;
        loop {
            match find(&mut at, wrapped.then_some(start)) {
                Some(seat) if !wrapped || seat.position < start => {
                    *self = Self {
                        wrapped,
                        passed: false,
                        last: Some(seat),
                        from: 0,
                        hint: at.previous(),
                    };
                    return Some(seat.agent);
                }
                _ if wrapped || start == 0 => return None,
                _ => (wrapped, at) = (true, Position::default()),
            }
        }
    }
}

impl Lineup {
    pub(crate) fn len_of(&self, list: AgentList) -> usize {
        match list {
            AgentList::Scope(scope) => self.len(scope),
            AgentList::Cohort(cohort) => self.cohorts.records[cohort].open.len(),
        }
    }

    pub(crate) fn in_pass_order(&self, scope: Scope) -> impl Iterator<Item = AgentIx> {
        let seats = || self.lists[scope as usize].iter();
        let is_wrapped = |seat: &&Seat| seat.position < self.start;
        let in_order = seats()
            .skip_while(is_wrapped)
            .chain(seats().take_while(is_wrapped));
        in_order.map(|seat| seat.agent)
    }

    /// The next agent of `scope` after `cursor`.
    #[inline]
    pub(crate) fn next(
        &self,
        scope: Scope,
        cursor: &mut Cursor,
        agents: &Agents,
    ) -> Option<AgentIx> {
        let list = &self.lists[scope as usize];
        // Usually the list has not changed, so the next agent directly follows the last.
        if let Some([last, next]) = list.pair_at(cursor.hint)
            && cursor.last == Some(last)
            && (!cursor.wrapped || next.position < self.start)
        {
            cursor.last = Some(next);
            cursor.passed = false;
            cursor.hint = cursor.hint.following();
            return Some(next.agent);
        }
        self.seek_next(list, cursor, agents)
    }

    #[inline(never)]
    fn seek_next(&self, list: &Seats, cursor: &mut Cursor, agents: &Agents) -> Option<AgentIx> {
        cursor.pass();
        let at = cursor.resume(list, self.start, agents);
        cursor.go_round(at, self.start, |at, _| list.find(at, |_| true).copied())
    }

    /// The next agent after `cursor` that is awake or that quota has cut.
    pub(crate) fn next_awake_or_quota_cut(
        &self,
        cursor: &mut Cursor,
        agents: &Agents,
    ) -> Option<AgentIx> {
        let moved_on = [Scope::Awake, Scope::QuotaCut]
            .into_iter()
            .filter_map(|scope| {
                let mut own = *cursor;
                self.next(scope, &mut own, agents).map(|_| own)
            });
        *cursor = moved_on.min_by(|a, b| a.cmp_in(b, agents))?;
        cursor.agent()
    }

    /// Finds the first agent of `list` from `cursor` on that `has_place`. It skips whole chunks in
    /// which no agent's `outline` covers the `needed` one, and the rungs below the `floor`.
    #[inline]
    pub(crate) fn find(
        &mut self,
        list: AgentList,
        cursor: &mut Cursor,
        agents: &Agents,
        (needed, floor): (&Outline, Floor),
        outline: impl Fn(AgentIx) -> Outline,
        mut has_place: impl FnMut(AgentIx) -> bool,
    ) -> Option<AgentIx> {
        self.is_summarized = true;
        let rules_out = |most: &Outline| !most.covers(needed);
        let Some(ladder) = &mut self.ladder else {
            let list = match list {
                AgentList::Scope(scope) => &mut self.lists[scope as usize],
                AgentList::Cohort(cohort) => &mut self.cohorts.records[cohort].open,
            };
            let at = cursor.resume(list, self.start, agents);
            return cursor.go_round(at, self.start, |at, end| {
                let stops = |seat: &Seat| {
                    end.is_some_and(|end| seat.position >= end) || has_place(seat.agent)
                };
                list.find_by_summary(at, stops, rules_out, |seats| most_of(seats, &outline))
            });
        };

        let list = match list {
            AgentList::Scope(Scope::Awake) => &mut ladder.awake,
            AgentList::Scope(_) => &mut ladder.open,
            AgentList::Cohort(cohort) => &mut self.cohorts.records[cohort].open,
        };
        let outline = |agent| {
            ladder
                .rows
                .get(agent)
                .map_or_else(Outline::default, |row| row.outline)
        };
        let at = cursor.resume(list, 0, agents);
        cursor.go_round(at, 0, |at, _| {
            loop {
                let stops = |seat: &Seat| {
                    floor.above(Rung(seat.position)).is_some()
                        || outline(seat.agent).covers(needed) && has_place(seat.agent)
                };
                let seat =
                    list.find_by_summary(at, stops, rules_out, |seats| most_of(seats, outline))?;
                match floor.above(Rung(seat.position)) {
                    Some(Rung(from)) => *at = list.seek(|seat| seat.position < from),
                    None => return Some(seat),
                }
            }
        })
    }

    /// Sorts live agents in the order in which requests try them in the pass under way.
    pub(crate) fn sort(&self, some: &mut [AgentIx], agents: &Agents) {
        let start = if self.has_ladder() { 0 } else { self.start };
        some.sort_by(|&a, &b| {
            let [a, b] = [a, b].map(|agent| {
                let position = self.seat_for_requests(agent).position.wrapping_sub(start);
                Seat { position, agent }
            });
            compare(&a, &b, agents)
        });
    }
}

fn most_of(seats: &[Seat], outline: impl Fn(AgentIx) -> Outline) -> Outline {
    let outlines = seats.iter().map(|seat| outline(seat.agent));
    outlines.fold(Outline::default(), Outline::union)
}
