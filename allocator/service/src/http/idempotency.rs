//! The replies that are kept for a request with an `Idempotency-Key`, should it come again.
//!
//! A body is served a batch at a time, and a crash can come between two. So each batch's replies
//! are kept by themselves, and a repeat goes on from where the first try stopped.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode};
use offerwheel::Time;

use super::refusal::Refusal;
use crate::limits::{KEPT_REPLIES_BYTES, KEPT_REPLIES_TIME, MAX_IDEMPOTENCY_KEY_BYTES};

/// What an answer takes beside its texts: itself, and its places in the table and the queue.
const OVERHEAD_BYTES: usize = 192;

/// A request's key, and enough of its body to tell it from another.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Identity {
    pub(super) key: Arc<str>,
    pub(super) body_bytes: u64,
    pub(super) body_checksum: u32,
}

/// The replies to one batch.
#[derive(Clone)]
pub(super) struct Answer {
    pub(super) request: Identity,
    /// It is for the lines after this one...
    pub(super) after: u64,
    /// ...up to and including this one.
    pub(super) through: u64,
    pub(super) at_millis: u64,
    pub(super) text: Box<str>,
}

#[derive(Clone, Default)]
pub(super) struct Answers {
    by_start: HashMap<(Arc<str>, u64), Arc<Answer>>,
    oldest_first: VecDeque<Arc<Answer>>,
    bytes: usize,
}

pub(super) fn key(headers: &HeaderMap) -> Result<Option<Arc<str>>, Refusal> {
    let mut values = headers.get_all("idempotency-key").iter();
    let Some(value) = values.next() else {
        return Ok(None);
    };
    let fits = |key: &&str| (1..=MAX_IDEMPOTENCY_KEY_BYTES).contains(&key.len());
    match (value.to_str().ok().filter(fits), values.next()) {
        (Some(key), None) => Ok(Some(key.into())),
        _ => Err(Refusal::bad_request(format!(
            "send one `Idempotency-Key`, of 1 to {MAX_IDEMPOTENCY_KEY_BYTES} ASCII characters"
        ))),
    }
}

impl Identity {
    pub(super) fn new(key: Arc<str>, body: &[u8]) -> Self {
        Self {
            key,
            body_bytes: body.len() as u64,
            body_checksum: crc32fast::hash(body),
        }
    }
}

impl Answer {
    fn start(&self) -> (Arc<str>, u64) {
        (Arc::clone(&self.request.key), self.after)
    }

    fn bytes(&self) -> usize {
        OVERHEAD_BYTES + self.request.key.len() + self.text.len()
    }
}

impl Answers {
    /// What the request was told about the lines after `after`, if it has come that far before.
    pub(super) fn find(&self, request: &Identity, after: u64) -> Result<Option<&Answer>, Refusal> {
        match self.by_start.get(&(Arc::clone(&request.key), after)) {
            Some(answer) if answer.request != *request => Err(Refusal::new(
                StatusCode::UNPROCESSABLE_ENTITY,
                "key_reused",
                "this `Idempotency-Key` has been sent with another body",
            )),
            found => Ok(found.map(Arc::as_ref)),
        }
    }

    pub(super) fn keep(&mut self, answer: Arc<Answer>) {
        self.expire(Time::from_millis(answer.at_millis));
        self.bytes += answer.bytes();
        self.by_start.insert(answer.start(), Arc::clone(&answer));
        self.oldest_first.push_back(answer);
        self.forget_while(|this, _| this.bytes > KEPT_REPLIES_BYTES);
    }

    pub(super) fn expire(&mut self, now: Time) {
        self.forget_while(|_, oldest| {
            Time::from_millis(oldest.at_millis) + KEPT_REPLIES_TIME <= now
        });
    }

    /// Has the answers from after `to` count as given then.
    #[cfg(feature = "raft")]
    pub(super) fn set_back(&mut self, to: Time) {
        for mut answer in std::mem::take(self).oldest_first {
            if answer.at_millis > to.as_millis() {
                Arc::make_mut(&mut answer).at_millis = to.as_millis();
            }
            self.keep(answer);
        }
    }

    /// Oldest first.
    pub(super) fn iter(&self) -> impl DoubleEndedIterator<Item = &Arc<Answer>> {
        self.oldest_first.iter()
    }

    fn forget_while(&mut self, is_due: impl Fn(&Self, &Answer) -> bool) {
        while let Some(oldest) = self.oldest_first.front()
            && is_due(self, oldest)
        {
            self.bytes -= oldest.bytes();
            self.by_start.remove(&oldest.start());
            self.oldest_first.pop_front();
        }
        let live = self.oldest_first.len();
        if self.oldest_first.capacity() > 4 * live {
            self.oldest_first.shrink_to(2 * live);
            self.by_start.shrink_to(2 * live);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(number: usize) -> Identity {
        Identity::new(number.to_string().into(), b"body")
    }

    fn answer(number: usize, bytes: usize) -> Arc<Answer> {
        Arc::new(Answer {
            request: request(number),
            after: 0,
            through: 1,
            at_millis: 0,
            text: "x".repeat(bytes).into(),
        })
    }

    fn has(answers: &Answers, number: usize) -> bool {
        matches!(answers.find(&request(number), 0), Ok(Some(_)))
    }

    #[test]
    fn an_answer_is_kept_for_its_time_and_then_frees_all_it_had() {
        let mut answers = Answers::default();
        answers.keep(answer(1, 10));
        answers.expire(Time::from_millis(KEPT_REPLIES_TIME.as_millis() as u64 - 1));
        assert!(has(&answers, 1));
        answers.expire(Time::ZERO + KEPT_REPLIES_TIME);
        assert!(!has(&answers, 1));
        let capacity = answers.by_start.capacity() + answers.oldest_first.capacity();
        assert_eq!((answers.bytes, capacity), (0, 0));
    }

    #[test]
    fn the_oldest_answers_make_room_for_new_ones() {
        let mut answers = Answers::default();
        (0..4).for_each(|number| answers.keep(answer(number, KEPT_REPLIES_BYTES / 4)));
        assert_eq!(
            [0, 1, 2, 3].map(|number| has(&answers, number)),
            [false, true, true, true]
        );
    }
}
