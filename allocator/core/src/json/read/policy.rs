//! Weights, tiers, quota, the pool and past use.

use super::flaw::Read;
use super::json::{Field, Json, Object};
use super::resources::quantities;
use super::scalars::{role, signed};
use crate::command::Command;
use crate::{Policy, Quota, Role};

pub(super) fn set_weight(call: Object<'_>) -> Read<Command> {
    let [of, weight] = call.fields(["role", "weight"])?;
    Ok(Command::SetWeight(
        of.required(role)?,
        weight.required(Json::number)?,
    ))
}

pub(super) fn set_quota(call: Object<'_>) -> Read<Command> {
    let [of, terms @ ..] = call.fields(["role", "guarantees", "limits", "lend"])?;
    let quota = quota(terms)?;
    Ok(Command::SetQuota(of.required(role)?, quota))
}

pub(super) fn set_policy(call: Object<'_>) -> Read<Command> {
    let [roles] = call.fields(["roles"])?;
    let policy = roles.required(|json| {
        json.object()?
            .try_fold(Policy::new(), |policy, role, json| {
                with_role(policy, role.parse()?, json)
            })
    })?;
    Ok(Command::SetPolicy(policy))
}

pub(super) fn set_pool(call: Object<'_>) -> Read<Command> {
    let [pool] = call.fields(["resources"])?;
    pool.required(quantities).map(Command::SetPool)
}

pub(super) fn set_past_use(call: Object<'_>) -> Read<Command> {
    let [of, past_use] = call.fields(["role", "past_use"])?;
    Ok(Command::SetPastUse(
        of.required(role)?,
        past_use.required(quantities)?,
    ))
}

fn with_role(policy: Policy, role: Role, json: Json<'_>) -> Read<Policy> {
    let [weight, tier, terms @ ..] =
        json.fields(["weight", "tier", "guarantees", "limits", "lend"])?;
    let policy = tier.apply(policy, signed, |policy, tier| {
        policy.tier(role.clone(), tier)
    })?;
    let policy = weight.apply(policy, Json::number, |policy, weight| {
        policy.weight(role.clone(), weight)
    })?;
    // `*` may have a weight and a tier, but no quota.
    if terms.into_iter().any(Field::is_given) {
        return Ok(policy.quota(role, quota(terms)?));
    }
    Ok(policy)
}

fn quota([guarantees, limits, lend]: [Field<'_>; 3]) -> Read<Quota> {
    let quota = guarantees.apply(Quota::new(), quantities, Quota::guarantees)?;
    let quota = limits.apply(quota, quantities, Quota::limits)?;
    lend.apply(quota, Json::flag, Quota::lend)
}
