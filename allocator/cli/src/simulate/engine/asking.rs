//! Builds the request for a kind of job.

use offerwheel::{DeviceChoice, Part, Request, Spread};

use crate::simulate::model::{GPUS, GpuChoice, Kind, NODE_ATTRIBUTE, Trace};

/// A request for `count` jobs of a kind that runs on one node.
pub(super) fn for_jobs(trace: &Trace, kind: &Kind, key: u64, count: u64) -> Request {
    let request = Request::new(key, kind.resources.clone(), count);
    with_terms(request, trace, kind)
}

/// A request for one gang. Running tasks count towards `within` and `spread`, so `key` must be new.
pub(super) fn for_gang(trace: &Trace, kind: &Kind, key: u64) -> Request {
    let request = match &kind.gang[..] {
        [only] => Request::new(key, only.task.clone(), only.count).gang(true),
        parts => {
            let named = parts.iter().zip(0_u64..);
            let parts = named.map(|(part, name)| {
                let constraints = part.constraints.map(|it| trace.constraints[it].clone());
                Part::new(name, part.task.clone(), part.count)
                    .constraints(constraints.unwrap_or_default())
                    .devices(GPUS, devices(&part.gpu_choice))
            });
            Request::of_parts(key, parts)
        }
    };
    // The components of a heterogeneous job may share a node, but the tasks of each should not.
    let request = match kind.terms.components.map(u64::from) {
        Some(components) if components == kind.nodes() => request,
        most => request.spread(Spread::over(NODE_ATTRIBUTE).at_most(most.unwrap_or(1))),
    };
    with_terms(request, trace, kind)
}

/// Takes back the request with this key, whatever it was for.
pub(super) fn withdrawal(kind: &Kind, key: u64) -> Request {
    Request::new(key, kind.resources.clone(), 0)
}

fn with_terms(mut request: Request, trace: &Trace, kind: &Kind) -> Request {
    let terms = &kind.terms;
    request = request
        .priority(terms.priority)
        .preemptible(kind.preemptible)
        .devices(GPUS, devices(&terms.gpu_choice));
    if let Some(attribute) = &terms.within {
        request = request.within(attribute);
    }
    if let Some(limit) = terms.time_limit {
        request = request.duration(limit);
    }
    request.constraints(trace.constraints[kind.constraints].clone())
}

fn devices(choice: &Option<GpuChoice>) -> DeviceChoice {
    choice
        .as_ref()
        .map(GpuChoice::for_request)
        .unwrap_or_default()
}
