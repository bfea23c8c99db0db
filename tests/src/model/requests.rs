//! Setting a request.

use std::collections::BTreeSet;
use std::rc::Rc;

use offerwheel::{ErrorKind, FilterEnd};

use super::alternatives::ways_to_serve;

use super::state::{Model, Request};
use super::time::{at_least_a_tick, check_duration};
use super::{Outcome, require, require_names};
use crate::call::{Member, RequestSpec};
use crate::items::{gpus, is_usable_by};

impl Model {
    pub(super) fn set_request(&mut self, member: &Member, spec: &RequestSpec) -> Outcome {
        self.known_framework(&member.framework)?;
        require(
            self.subscription(member).is_some(),
            ErrorKind::NotSubscribed,
        )?;
        let ways = ways_to_serve(spec)?;
        require(self.is_on_request(member), ErrorKind::NotOnRequest)?;
        ways.iter().try_for_each(|(_, way)| check(member, way))?;
        let mut shapes = ways.iter().flat_map(|(_, way)| self.split_shapes(way));
        require(
            shapes.all(|shape| !shape.local.is_empty()),
            ErrorKind::InvalidResources,
        )?;
        check_duration(spec.duration)?;

        let has_key = |request: &Request| request.member == *member && request.spec.key == spec.key;
        let known = Vec::from_iter(self.requests.iter().filter(|it| has_key(it)));
        let is_alike = known.len() == ways.len()
            && (known.iter().zip(&ways)).all(|(old, (alternative, way))| {
                old.alternative == *alternative && old.spec.has_parts_like(way)
            });
        self.requests
            .retain(|request| !has_key(request) || is_alike);
        self.end_holds_outdated_by(member, spec);
        let is_early = spec.not_before > Some(self.last_cycle);
        let mut rises = false;
        for (alternative, way) in ways {
            let spec = Rc::new(RequestSpec {
                duration: way.duration.map(at_least_a_tick),
                ..way
            });
            let shapes = self.split_shapes(&spec).into();
            rises |= match self
                .requests
                .iter_mut()
                .find(|it| has_key(it) && it.alternative == alternative)
            {
                Some(known) => {
                    known.is_early = is_early;
                    known.may_have_lapsed = false;
                    let before = std::mem::replace(&mut known.spec, spec.clone());
                    (spec.parts.iter().zip(&before.parts)).any(|(new, old)| new.count > old.count)
                }
                None => {
                    self.requests_made += 1;
                    self.requests.push(Request {
                        id: self.requests_made,
                        alternative,
                        member: member.clone(),
                        spec: spec.clone(),
                        shapes,
                        is_early,
                        since: None,
                        filled: None,
                        may_have_lapsed: false,
                    });
                    spec.count() > 0
                }
            };
        }
        if rises {
            self.end_filters(FilterEnd::Revived, |filter| filter.member == *member);
        }
        Ok(())
    }
}

/// The first fault decides the error.
fn check(member: &Member, spec: &RequestSpec) -> Outcome {
    use ErrorKind::{InvalidArgument, InvalidResources};
    require(!spec.parts.is_empty(), InvalidArgument)?;
    let mut names = BTreeSet::new();
    for part in &spec.parts {
        require(
            part.devices.is_none() || gpus(&part.shape) > 0,
            InvalidArgument,
        )?;
        require(names.insert(part.name), InvalidArgument)?;
        require(!part.shape.is_empty(), InvalidResources)?;
        require(
            part.name.is_some() || part.min_count != Some(0),
            InvalidArgument,
        )?;
    }
    check_duration(spec.duration)?;
    let has_gpus = spec.parts.iter().any(|part| gpus(&part.shape) > 0);
    require(spec.devices.is_none() || has_gpus, InvalidArgument)?;
    let spread = spec.spread.as_ref();
    require_names(spec.within.iter().chain(&spec.near).chain(&spec.tolerates))?;
    require_names(spread.map(|spread| &spread.attribute))?;
    require(
        spread.is_none_or(|spread| spread.at_most != Some(0)),
        InvalidArgument,
    )?;

    let mut items = spec.parts.iter().flat_map(|part| part.shape.iter());
    require(
        items.all(|item| is_usable_by(item, &member.role)),
        InvalidResources,
    )
}
