//! Reclaim's advice, in the caller's names.

use std::collections::BTreeSet;

use super::{Session, agents, frameworks};
use crate::command::{Reply, Report, Victims};
use crate::value::bail;
use crate::{
    Advice, Allocator, Error, ErrorKind, FrameworkId, Key, Placement, Result, Role, TaskRef, Time,
};

impl Session {
    /// Commits to the victims and pins that a recording names, whatever `reclaim` would choose
    /// today.
    pub(super) fn commit_as_recorded(&mut self, items: &[Victims], now: Time) -> Result<Reply> {
        let state = self.allocator.state();
        let placement = |item: &Victims| {
            let victim = |name: &String| {
                Ok(state.describe_task(self.tasks.find(&name.as_str().into())?.0.slot))
            };
            Ok(Placement {
                agent: agents::find(&self.allocator, &item.agent)?,
                part: item.part.as_deref().map(Key::from),
                count: item.count,
                reason: Some(item.reason),
                victims: item.tasks.iter().map(victim).collect::<Result<_>>()?,
            })
        };
        let mut advice = Vec::new();
        let mut seen = BTreeSet::new();
        for piece in items.chunk_by(|a, b| {
            (&a.framework, &a.role, &a.request, a.alternative)
                == (&b.framework, &b.role, &b.request, b.alternative)
        }) {
            let Victims {
                framework,
                role,
                request: key,
                alternative,
                ..
            } = &piece[0];
            let request =
                self.find_request(self.find_member(framework, role)?, key, *alternative)?;
            if !seen.insert(request) {
                bail!(
                    InvalidCall,
                    "the items for request {key:?} must be together"
                );
            }
            advice.push(
                state.describe_advice(request, piece.iter().map(placement).collect::<Result<_>>()?),
            );
        }
        // A call that found nothing to commit to has asked for no cycle.
        if !advice.is_empty() {
            self.allocator.commit_all(&advice, now)?;
        }
        Ok(Reply::committed(items.to_vec()))
    }
}

pub(super) fn reclaim(allocator: &Allocator, now: Time) -> Reply {
    Reply::report(Report::Reclaim(victims(allocator, &allocator.reclaim(now))))
}

/// Commits to all the advice there is, and reports what was committed.
pub(super) fn commit_all(allocator: &mut Allocator, now: Time) -> Reply {
    let mut advice = allocator.reclaim(now);
    advice.retain(|piece| allocator.commit(piece, now).is_ok());
    Reply::committed(victims(allocator, &advice))
}

/// Commits to the advice for one request, if it still names the `expected` tasks.
///
/// The advice is worked out again. Keeping it from the last `reclaim` would keep the names of tasks
/// long gone, and make a recording depend on questions that it leaves out.
pub(super) fn commit(
    allocator: &mut Allocator,
    request: (FrameworkId, &Role, &Key),
    expected: Option<&BTreeSet<Key>>,
    now: Time,
) -> Result<Reply> {
    let stale = |why| {
        let message = format!("reclaim {why} for request {:?}", request.2.to_string());
        Error::new(ErrorKind::StaleAdvice, message)
    };
    let piece = allocator
        .reclaim(now)
        .into_iter()
        .find(|piece| (piece.framework(), piece.role(), piece.request()) == request)
        .ok_or_else(|| stale("has no advice"))?;
    let named = piece.placements().iter().flat_map(Placement::victims);
    let named: BTreeSet<_> = named.map(TaskRef::key).collect();
    if expected.is_some_and(|expected| !expected.iter().eq(named)) {
        return Err(stale("now names other tasks"));
    }
    allocator.commit(&piece, now)?;
    Ok(Reply::committed(victims(allocator, &[piece])))
}

fn victims(allocator: &Allocator, advice: &[Advice]) -> Vec<Victims> {
    let named = |piece: &Advice, placement: &Placement| {
        let tasks = placement.victims().iter();
        Some(Victims {
            framework: frameworks::name_of(allocator, piece.framework())?,
            role: piece.role().clone(),
            request: piece.request().to_string(),
            alternative: piece.alternative,
            agent: agents::name_of(allocator, placement.agent())?,
            tasks: tasks.map(|task| task.key().to_string()).collect(),
            count: placement.count(),
            part: placement.part().map(Key::to_string),
            reason: placement.reason()?,
        })
    };
    advice
        .iter()
        .flat_map(|piece| piece.placements().iter().map(move |place| (piece, place)))
        .filter_map(|(piece, placement)| named(piece, placement))
        .collect()
}
