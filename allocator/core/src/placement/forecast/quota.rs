//! What quota is expected to allow later.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::ops::Range;

use super::{Claimed, Forecast};
use crate::index::{
    Amounts, ClusterRef, Column, Index, Ledger, Limiter, Pass, QuotaBooking, Reach,
};
use crate::spec::RequestIx;
use crate::state::{MemberIx, RoleIx, RunTime, State};
use crate::value::limits::MAX_AMOUNT;
use crate::value::{AgentIx, Resources, Time, When};

/// The quota figures over time. Older holds count as consumed from now on, so that the figures only
/// loosen.
#[derive(Debug)]
pub(super) struct QuotaForecast {
    endings: BTreeMap<When, Vec<Consumption>>,
    /// This and the next field are cursors in time. Holds come roughly in the order of their
    /// starts, so they seldom move far.
    first_allowed: Future,
    booked_start: Future,
    /// The claims of booked windows, kept apart as well. A window may be weeks off, so it does not
    /// count against tasks that will have ended by then.
    windows: Vec<(Range<Time>, Consumption)>,
    claimed_in_all: Amounts,
    /// Whether holds want so much that sums could overflow. No further hold then gets a start.
    is_overbooked: bool,
}

/// The quota figures at one moment.
#[derive(Clone, Debug)]
struct Future {
    moment: When,
    ledger: Ledger,
    /// What is free is `supply` less `claimed`. They are kept apart because `claimed` may be the
    /// larger.
    supply: Amounts,
    claimed: Amounts,
}

/// Firm resources that a role has of one agent.
#[derive(Clone, Debug)]
struct Consumption {
    role: RoleIx,
    amounts: Amounts,
    /// Whether they count in the surplus while they are free.
    is_supply: bool,
}

impl Forecast {
    /// The first moment at which quota allows the request's batch to `run`. It is after the present
    /// one, and not before `earliest`.
    pub(crate) fn first_allowed(
        &mut self,
        cluster: ClusterRef<'_>,
        request: RequestIx,
        reach: Reach,
        earliest: Time,
        run: RunTime,
    ) -> When {
        let index = cluster.index;
        let role = index.members[cluster.state.requests[request].member].role;
        let uses_pool = index.batch(request).pooled().next().is_some();
        if !uses_pool && !self.can_be_delayed(&index.ledger, role, reach) {
            return When::At(earliest);
        }
        let unlent = self
            .unlent
            .get_or_insert_with(|| index.ledger.unlent_columns())
            .clone();
        let allows = |future: &Future| {
            let allowance = future.ledger.allowance_later(role, &future.free(), &unlent);
            (allowance.within(reach)).covers_all(index.batch(request).amounts(), Pass::First)
        };
        let quota = self.quota(cluster);
        let mut start = earliest;
        // A later start may run into more windows, which may put it off again.
        loop {
            // A guessed run time is never trusted to end before a window.
            let end = Some(run.clear_by(start)).filter(|_| run.guesser.is_none());
            let is_later =
                |(window, _): &&(Range<Time>, _)| end.is_some_and(|end| end <= window.start);
            let later = Vec::from_iter(quota.windows.iter().filter(is_later).cloned());
            let first =
                quota.first_moment(When::At(start), |future| allows(&future.without(&later)));
            match first.time() {
                Some(time) if time > start && !later.is_empty() => start = time,
                _ => return first,
            }
        }
    }

    /// Caps quota so that a booking can start. `set_aside` is the firm resources that have just
    /// been set aside for it.
    pub(crate) fn keep_quota(
        &mut self,
        state: &State,
        index: &mut Index,
        claimed: Claimed,
        set_aside: &Amounts,
    ) {
        let cluster = ClusterRef { state, index };
        let role = index.members[claimed.member].role;
        if !claimed.uses_pool && !self.can_be_delayed(&index.ledger, role, Reach::Anywhere) {
            // This hold shares no limit with one that quota can delay, so no other needs to count
            // it.
            return;
        }
        let quota = self.quota(cluster);
        quota
            .booked_start
            .go_to(When::At(claimed.from), &quota.endings);
        let mut needed = Amounts::default();
        for (_, resources) in &claimed.needs {
            needed += &index.catalog.tally(resources).firm;
        }
        let is_all_tainted =
            (claimed.needs.iter()).all(|&(agent, _)| index.stocks[agent].is_tainted);
        let is_kept = |&column: &Column| {
            index
                .ledger
                .kept(column)
                .max(quota.booked_start.ledger.kept(column))
                > 0
        };
        let columns = needed
            .iter()
            .map(|(column, _)| column)
            .filter(|_| !is_all_tainted);
        let needs_surplus = &Vec::from_iter(columns.filter(is_kept));

        for (agent, resources) in &claimed.needs {
            quota.claim(cluster, claimed.member, *agent, resources, claimed.until);
            if claimed.is_window && !quota.is_overbooked {
                let claim = Consumption::new(index, claimed.member, *agent, resources);
                quota.windows.push((claimed.from..claimed.until, claim));
            }
        }
        let booking = QuotaBooking {
            role,
            start: claimed.from,
            needed: &needed,
            set_aside,
            needs_surplus,
            then: (&quota.booked_start.ledger, &quota.booked_start.free()),
        };
        index.ledger.cap_for(&booking, &index.stocks.supply().firm);
    }

    /// Whether quota could delay a batch of `role` that needs nothing of the pool.
    fn can_be_delayed(&mut self, ledger: &Ledger, role: RoleIx, reach: Reach) -> bool {
        !ledger.is_unused() && {
            let unlent = self.unlent.get_or_insert_with(|| ledger.unlent_columns());
            ledger
                .limits_over(role)
                .any(|(limiter, _)| limiter != Limiter::Pool)
                || (reach == Reach::Anywhere && !unlent.is_empty())
        }
    }

    fn quota(&mut self, cluster: ClusterRef<'_>) -> &mut QuotaForecast {
        let quota = self
            .quota
            .take()
            .unwrap_or_else(|| Box::new(self.forecast_quota(cluster)));
        self.quota.insert(quota)
    }

    fn forecast_quota(&self, cluster: ClusterRef<'_>) -> QuotaForecast {
        let ClusterRef { state, index } = cluster;
        let present = Future {
            moment: When::Now,
            ledger: index.ledger.clone(),
            supply: index.stocks.supply().firm.clone(),
            claimed: Amounts::default(),
        };
        let mut quota = QuotaForecast {
            endings: BTreeMap::new(),
            first_allowed: present.clone(),
            booked_start: present,
            windows: Vec::new(),
            claimed_in_all: Amounts::default(),
            is_overbooked: false,
        };
        for (agent, _) in state.agents.iter() {
            for ending in self.endings(cluster, agent) {
                let mut ended = Consumption::new(index, ending.member, agent, &ending.whole());
                ended.is_supply &= index
                    .stocks
                    .excess(agent)
                    .is_none_or(|it| it.resources.is_empty());
                quota
                    .endings
                    .entry(When::At(ending.time))
                    .or_default()
                    .push(ended);
            }
        }
        quota
    }
}

impl QuotaForecast {
    fn first_moment(&mut self, now: When, allows: impl Fn(&Future) -> bool) -> When {
        let future = &mut self.first_allowed;
        let endings = &self.endings;
        if self.is_overbooked {
            return When::Never;
        }
        future.go_to(future.moment.max(now), endings);
        while future.moment > now && allows(future) {
            let earlier = endings.range(..future.moment).next_back();
            future.go_to(earlier.map_or(now, |(&moment, _)| moment.max(now)), endings);
        }
        while !allows(future) {
            let Some((&later, _)) = endings.range((Excluded(future.moment), Unbounded)).next()
            else {
                return When::Never;
            };
            future.go_to(later, endings);
        }
        future.moment
    }

    /// Counts `resources` as consumed from now until `end`.
    pub(super) fn claim(
        &mut self,
        cluster: ClusterRef<'_>,
        member: MemberIx,
        agent: AgentIx,
        resources: &Resources,
        end: Time,
    ) {
        let claim = Consumption::new(cluster.index, member, agent, resources);
        self.claimed_in_all += &claim.amounts;
        let is_too_much = |(_, amount)| amount > 4 * MAX_AMOUNT.as_thousandths();
        if self.claimed_in_all.iter().any(is_too_much) {
            self.claimed_in_all -= &claim.amounts;
            self.is_overbooked = true;
            return;
        }
        let end = When::At(end);
        for future in [&mut self.first_allowed, &mut self.booked_start] {
            future.begin(&claim);
            if end <= future.moment {
                future.end(&claim);
            }
        }
        self.endings.entry(end).or_default().push(claim);
    }
}

impl Future {
    fn without(&self, windows: &[(Range<Time>, Consumption)]) -> Cow<'_, Self> {
        let mut future = Cow::Borrowed(self);
        for (window, claim) in windows {
            if self.moment < When::At(window.end) {
                future.to_mut().end(claim);
            }
        }
        future
    }

    fn free(&self) -> Amounts {
        let mut free = Amounts::default();
        for (column, amount) in self.supply.iter() {
            free.add_at(column, amount.saturating_sub(self.claimed.get(column)));
        }
        free
    }

    fn go_to(&mut self, moment: When, endings: &BTreeMap<When, Vec<Consumption>>) {
        let from = std::mem::replace(&mut self.moment, moment);
        let between = endings.range((Excluded(from.min(moment)), Included(from.max(moment))));
        for ended in between.flat_map(|(_, ended)| ended) {
            match moment > from {
                true => self.end(ended),
                false => self.undo_end(ended),
            }
        }
    }

    fn begin(&mut self, what: &Consumption) {
        self.ledger.consume(what.role, &what.amounts);
        if what.is_supply {
            self.claimed += &what.amounts;
        }
    }

    fn end(&mut self, what: &Consumption) {
        self.ledger.restore(what.role, &what.amounts);
        if what.is_supply {
            self.supply += &what.amounts;
        }
    }

    fn undo_end(&mut self, what: &Consumption) {
        self.ledger.consume(what.role, &what.amounts);
        if what.is_supply {
            self.supply -= &what.amounts;
        }
    }
}

impl Consumption {
    fn new(index: &Index, member: MemberIx, agent: AgentIx, resources: &Resources) -> Self {
        Self {
            role: index.members[member].role,
            amounts: index.catalog.tally(resources).firm,
            is_supply: index.stocks[agent].active && !index.stocks[agent].is_tainted,
        }
    }
}
