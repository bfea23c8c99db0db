//! A request with alternatives is one record for each, next to one another in its subscription's
//! list.
//!
//! Each is an ordinary request to the cycle, to holds and to reclaim, so they come up in their
//! order. All that they share is how many tasks are wanted, which every change makes to all of
//! them.

use std::sync::Arc;

use smallvec::SmallVec;

use super::requests::{Choice, RequestRecord, Requests};
use crate::spec::{Request, RequestIx};

pub(crate) type Family = SmallVec<[RequestIx; 2]>;

impl RequestRecord {
    /// The records that stand for `asked`.
    pub(crate) fn specs_of(asked: Request) -> SmallVec<[(Request, Option<Choice>); 1]> {
        if asked.alternatives.is_empty() {
            return SmallVec::from_buf([(asked, None)]);
        }
        let asked = Arc::new(asked);
        let each = (0..).zip(&asked.alternatives).map(|(number, alternative)| {
            (
                asked.with_alternative(alternative),
                Some(Choice {
                    number,
                    asked: asked.clone(),
                }),
            )
        });
        each.collect()
    }

    #[inline]
    pub(crate) fn alternative(&self) -> Option<u8> {
        self.choice.as_ref().map(|choice| choice.number)
    }

    /// Whether this record stands for the request as a whole: it is the first alternative, or there
    /// are none.
    #[inline]
    pub(crate) fn is_first(&self) -> bool {
        self.alternative().is_none_or(|number| number == 0)
    }

    /// The request as the caller knows it, with what has changed since it was set.
    pub(crate) fn asked(&self) -> Request {
        let Some(choice) = &self.choice else {
            return self.spec.clone();
        };
        let mut asked = Request {
            hold: self.spec.hold,
            ..Request::clone(&choice.asked)
        };
        for (part, own) in asked.parts.iter_mut().zip(&self.spec.parts) {
            part.count = own.count;
        }
        asked
    }
}

impl Requests {
    /// The records of all the request's alternatives, in order. Without alternatives that is just
    /// `request`.
    #[inline]
    pub(crate) fn family(&self, request: RequestIx) -> Family {
        let record = &self[request];
        let Some(choice) = &record.choice else {
            return Family::from_slice(&[request]);
        };
        let first = self.find(record.member, &record.spec.key);
        let all = std::iter::successors(first, |&request| self.next_of_member(request));
        all.take(choice.asked.alternatives.len()).collect()
    }
}
