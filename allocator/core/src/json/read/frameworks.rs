//! A framework's roles, capabilities and constraints.

use std::collections::BTreeMap;

use super::flaw::{Flaw, Read};
use super::json::{Field, Json, Object};
use super::resources::minimum_sizes;
use super::scalars::{name, names, role, roles};
use crate::limits::{MAX_CONSTRAINT_GROUPS, MAX_TESTS_PER_GROUP};
use crate::{Capability, Constraint, Constraints, ErrorKind, Framework, Role, Subscription};

/// The most `matches` and `not_matches` tests in one call. A compiled pattern can be thousands of
/// times the size of its text, so the length of the line is no bound.
///
/// See [`MAX_LINE_BYTES`](crate::json::MAX_LINE_BYTES) for an example.
pub const MAX_PATTERNS_PER_CALL: usize = 1024;

pub(in crate::json) const CAPABILITIES: [(&str, Capability); 4] = [
    ("gpu", Capability::Gpu),
    ("revocable", Capability::Revocable),
    ("shared", Capability::Shared),
    ("remote", Capability::Remote),
];

/// The fields of `add_framework` and `update_framework`.
pub(super) fn framework(mut call: Object<'_>) -> Read<(String, Framework)> {
    let by_role = ["roles", "suppressed", "min_allocatable", "constraints"].map(|n| call.take(n));
    let [named, capabilities, on_request, tolerates] =
        call.fields(["framework", "capabilities", "on_request", "tolerates"])?;
    let name = named.required(name)?;

    let subscriptions = subscriptions(by_role)?;
    let spec = subscriptions.fold(Framework::new(&name), Framework::subscribe);
    let spec = capabilities.apply(
        spec,
        |json| json.list(|json| json.one_of("capability", &CAPABILITIES)),
        |spec, list| list.into_iter().fold(spec, Framework::capability),
    )?;
    let spec = on_request.apply(spec, Json::flag, Framework::on_request)?;
    let spec = tolerates.apply(spec, names, Framework::tolerates)?;
    Ok((name, spec))
}

fn subscriptions(
    [subscribed, suppressed, sizes, constraints]: [Field<'_>; 4],
) -> Read<impl Iterator<Item = Subscription>> {
    let mut all = Subscriptions::new(subscribed.required(roles)?);
    suppressed
        .optional(|json| json.list(|json| all.edit(role(json)?, |s| Ok(s.suppressed(true)))))?;
    sizes.optional(|json| {
        json.object()?.for_each(|role, json| {
            all.edit(role.parse()?, |s| {
                Ok(s.min_allocatable(minimum_sizes(json)?))
            })
        })
    })?;
    let mut reader = ConstraintReader::default();
    constraints.optional(|json| {
        json.object()?.for_each(|role, json| {
            all.edit(role.parse()?, |s| Ok(s.constraints(reader.groups(json)?)))
        })
    })?;
    Ok(all.0.into_values())
}

struct Subscriptions(BTreeMap<Role, Subscription>);

impl Subscriptions {
    fn new(roles: Vec<Role>) -> Self {
        let subscribe = |role: Role| (role.clone(), Subscription::new(role));
        Self(roles.into_iter().map(subscribe).collect())
    }

    fn edit(
        &mut self,
        role: Role,
        edit: impl FnOnce(Subscription) -> Read<Subscription>,
    ) -> Read<()> {
        let Some(subscription) = self.0.remove(&role) else {
            let message = format!("{role} is not among the framework's roles");
            return Err(Flaw::new(ErrorKind::NotSubscribed, message));
        };
        self.0.insert(role, edit(subscription)?);
        Ok(())
    }
}

/// Reads the constraints of one call, and counts their patterns.
#[derive(Default)]
pub(super) struct ConstraintReader {
    patterns: usize,
}

impl ConstraintReader {
    pub(super) fn groups(&mut self, json: Json<'_>) -> Read<Constraints> {
        let groups = json.list_up_to(MAX_CONSTRAINT_GROUPS, |group| {
            group.list_up_to(MAX_TESTS_PER_GROUP, |test| self.test(test))
        })?;
        Ok(Constraints::any_of(groups)?)
    }

    fn test(&mut self, json: Json<'_>) -> Read<Constraint> {
        #[derive(Clone, Copy)]
        enum Op {
            Exists,
            Equals,
            Matches,
        }
        const OPS: [(&str, (Op, bool)); 6] = [
            ("exists", (Op::Exists, false)),
            ("equals", (Op::Equals, false)),
            ("matches", (Op::Matches, false)),
            ("not_exists", (Op::Exists, true)),
            ("not_equals", (Op::Equals, true)),
            ("not_matches", (Op::Matches, true)),
        ];
        let [attribute, op, value] = json.fields(["attribute", "op", "value"])?;
        let attribute = attribute.required(name)?;
        let (op, negated) = op.required(|json| json.one_of("test", &OPS))?;
        let test = match op {
            Op::Exists if value.is_given() => {
                let message = "a test of existence takes no value";
                return Err(Flaw::new(ErrorKind::InvalidConstraint, message));
            }
            Op::Exists => Constraint::exists(&attribute),
            Op::Equals => Constraint::equals(&attribute, &value.required(Json::text)?),
            Op::Matches => value.required(|json| self.pattern(&attribute, json))?,
        };
        Ok(if negated { !test } else { test })
    }

    fn pattern(&mut self, attribute: &str, json: Json<'_>) -> Read<Constraint> {
        self.patterns += 1;
        if self.patterns > MAX_PATTERNS_PER_CALL {
            let message = format!("the call passes the limit of {MAX_PATTERNS_PER_CALL} patterns");
            return Err(Flaw::new(ErrorKind::LimitExceeded, message));
        }
        Ok(Constraint::matches(attribute, &json.text()?)?)
    }
}
