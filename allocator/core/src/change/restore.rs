//! Taking over restored facts, if calls could have led to them.
//!
//! The index and the cycle rely on what each call checks, so that no sum overflows and no name has
//! two types. Facts from a file must pass the same checks.

use std::collections::{BTreeMap, BTreeSet};

use super::Cluster;
use super::policy::{check_promises, check_weight};
use crate::index::Index;
use crate::save::{MAX_COUNT, Required, Restored};
use crate::state::{State, User};
use crate::store::SlotSet;
use crate::value::limits::{MAX_AMOUNT, MAX_RESOURCE_NAMES};
use crate::value::{
    Error, ErrorKind, Name, Resource, Resources, Result, ValueType, bail, ensure_at_most,
};

/// The most of one name that a save may hold. Tasks outlive a shrinking total, so they can hold a
/// few times the largest amount. So can their past use, and the two must add up without overflow.
const MAX_HELD: u128 = 8 * MAX_AMOUNT.as_thousandths() as u128;

impl Cluster {
    pub(crate) fn restore(
        Restored {
            state,
            predates_devices,
        }: Restored,
    ) -> Result<Self> {
        (state.requests.audit())
            .map_err(|error| Error::new(ErrorKind::InvalidSave, error.to_string()))?;
        check_sums(&state)?;
        check_roles(&state)?;
        check_holdings(&state)?;
        (state.audit_uses())
            .map_err(|error| Error::new(ErrorKind::InvalidSave, error.to_string()))?;
        let mut cluster = Self {
            index: Index::build(&state),
            state,
            following: None,
        };
        cluster.check_requests()?;
        cluster.rescind_offers_of_used_disks();
        if predates_devices {
            cluster.lay_on_default_devices();
        }
        Ok(cluster)
    }

    /// Rescinds the offers of mount disks that a task is using under another reservation. A save of
    /// format 1 can have such offers.
    fn rescind_offers_of_used_disks(&mut self) {
        let state = &self.state;
        let misfits = state.offers.iter().filter(|(_, offer)| {
            offer.resources.has_tags()
                && !state
                    .unused_on(offer.agent)
                    .resources
                    .contains(&offer.resources)
        });
        let misfits = Vec::from_iter(misfits.map(|(offer, _)| offer));
        if !misfits.is_empty() {
            misfits.into_iter().for_each(|offer| self.rescind(offer));
            // The index has counted the disk as free again.
            self.rebuild_index();
            self.unsettle();
        }
    }

    fn check_requests(&self) -> Result<()> {
        let state = &self.state;
        let queues = &self.index.queues;
        state.requests.iter().try_for_each(|(request, record)| {
            self.check_request(record.member, &record.spec)?;
            let is_awaited = queues.on_offer(request) > 0 || record.spec.count() > 0;
            (queues.is_queued(request) || is_awaited && state.holds.get(request).is_none())
                .or_flaw("a request or its hold is over")
        })
    }
}

/// The resource names in use, with what the cluster has and holds of each.
#[derive(Default)]
struct Sums(BTreeMap<Name, NameTotals>);

struct NameTotals {
    value_type: ValueType,
    total: u128,
    held: u128,
    past_of_roles: u128,
    past_of_members: u128,
}

impl Sums {
    fn of(&mut self, name: &Name, value_type: ValueType) -> Result<&mut NameTotals> {
        ensure_at_most(
            self.0.len(),
            MAX_RESOURCE_NAMES,
            "resource names in the cluster",
        )?;
        let sum = self.0.entry(name.clone()).or_insert(NameTotals {
            value_type,
            total: 0,
            held: 0,
            past_of_roles: 0,
            past_of_members: 0,
        });
        if sum.value_type != value_type {
            bail!(
                TypeMismatch,
                "{name} is both {} and {value_type}",
                sum.value_type
            );
        }
        Ok(sum)
    }

    /// Calls `add` with each item and its amount. A run of equal values is added at once, with the
    /// amounts multiplied.
    fn count<'a>(
        &mut self,
        all: impl Iterator<Item = &'a Resources>,
        add: impl Fn(&mut NameTotals, &Resource, u128),
    ) -> Result<()> {
        let mut all = all.peekable();
        while let Some(resources) = all.next() {
            let mut times = 1;
            while all.next_if(|next| next.is_same(resources)).is_some() {
                times += 1;
            }
            for item in resources.iter() {
                let amount = u128::from(item.as_thousandths().unwrap_or(0));
                add(
                    self.of(item.key(), item.value_type())?,
                    item,
                    times * amount,
                );
            }
        }
        Ok(())
    }
}

fn check_sums(state: &State) -> Result<()> {
    let mut sums = Sums::default();
    let totals = state.agents.iter().map(|(_, agent)| agent.total());
    sums.count(totals, |sum, _, amount| sum.total += amount)?;
    for (name, size) in state.pool.entries() {
        let sum = sums.of(name, ValueType::Scalar)?;
        (std::mem::replace(&mut sum.total, size.into()) == 0)
            .or_flaw("an agent has a name of the pool")?;
    }
    for fill in state
        .offers
        .iter()
        .flat_map(|(_, offer)| offer.details.fills())
    {
        for (name, each) in fill.origin.split.pooled.scalar_sums() {
            state
                .pool
                .thousandths(name)
                .or_flaw("an offer has a name that is not in the pool")?;
            sums.of(name, ValueType::Scalar)?.held += u128::from(each) * u128::from(fill.count);
        }
    }
    let in_tasks = state.tasks.iter().map(|(_, task)| task.whole());
    let on_offer = state.offers.iter().map(|(_, offer)| &offer.resources);
    sums.count(in_tasks.chain(on_offer), |sum, item, amount| {
        sum.held += if item.is_shared() { 0 } else { amount };
    })?;
    for (user, history) in &state.past_use.histories {
        for (name, amount) in history.rounded().entries() {
            let sum = sums.of(name, ValueType::Scalar)?;
            match user {
                User::Role(_) => sum.past_of_roles += u128::from(amount),
                User::Member(_) => sum.past_of_members += u128::from(amount),
            }
        }
    }
    for name in &state.quota_names {
        sums.of(name, ValueType::Scalar)?;
    }
    sums.0.values().try_for_each(|sum| {
        let held = sum.held.max(sum.past_of_roles).max(sum.past_of_members);
        (sum.total <= MAX_AMOUNT.as_thousandths().into() && held <= MAX_HELD)
            .or_flaw("the amounts add up to too much")
    })
}

fn check_roles(state: &State) -> Result<()> {
    let members = state.frameworks.all_members();
    let mut grants: u128 = members.map(|(_, member)| u128::from(member.grants)).sum();
    let with_members = state.frameworks.all_members().map(|(_, it)| it.role_slot);
    let with_members = SlotSet::from_iter(with_members);
    let above_members = with_members.iter().flat_map(|&role| state.roles.path(role));
    let above_members = SlotSet::from_iter(above_members);
    let mut quotas = BTreeMap::new();
    for (role, record) in state.roles.iter() {
        let has_heirs = (record.departed_grants == 0 || above_members.contains(&role))
            && (record.own_departed_grants == 0 || with_members.contains(&role));
        has_heirs.or_flaw("a role without members has grants")?;
        check_weight(&record.role, record.weight)?;
        grants += u128::from(record.departed_grants) + u128::from(record.own_departed_grants);
        if let Some(quota) = record.quota.as_deref() {
            (!record.role.is_star()).or_flaw("the role * has a quota")?;
            quotas.insert(record.role.clone(), quota.clone());
        }
    }
    (grants <= MAX_COUNT.into()).or_flaw("there are too many grants")?;

    let mut listed = Vec::from_iter(&state.quota_names);
    listed.sort_unstable();
    let mut named = BTreeSet::from_iter(quotas.values().flat_map(|quota| quota.names()));
    named.extend(state.pool.entries().map(|(name, _)| name));
    named
        .into_iter()
        .eq(listed)
        .or_flaw("the names in quotas are not those listed")?;
    check_promises(&quotas)
}

/// Checks that each agent has its offers, and the shared volumes in use. Only other tasks may
/// exceed a total that has shrunk.
fn check_holdings(state: &State) -> Result<()> {
    for (_, task) in state
        .tasks
        .iter()
        .filter(|(_, task)| task.resources.has_tags())
    {
        let volumes = task.resources.filtered(Resource::is_shared);
        (state.agents[task.agent].total().contains(&volumes))
            .or_flaw("a shared volume is missing")?;
    }
    for (agent, record) in state.agents.iter() {
        let mut left = None;
        let unused = || {
            record
                .idle()
                .saturating_sub(&state.tasks.used_on(agent, |_| true))
        };
        for offer in state.offers.on_agent(agent) {
            let left = left.get_or_insert_with(unused);
            let offered = &state.offers[offer].lot();
            left.contains(offered)
                .or_flaw("an offer has more than its agent has left")?;
            left.subtract(offered);
        }
    }
    Ok(())
}
