//! The replies that are kept for a request with an `Idempotency-Key`, should it come again.
//!
//! A body is served a batch at a time, and a crash can come between two. So each batch's replies
//! are kept by themselves, and a repeat goes on from where the first try stopped.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode};
use offerwheel::Time;

use super::refusal::Refusal;
use crate::limits::{KEPT_REPLIES_BYTES, KEPT_REPLIES_TIME, MAX_IDEMPOTENCY_KEY_BYTES};

/// The memory that an answer takes beside its texts: the struct, and its entries in the table and
/// the queue.
const OVERHEAD_BYTES: usize = 192;

/// What identifies a request: its key, and enough of its body to notice that the key was reused.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Identity {
    /// The name of its token. Each token has keys of its own.
    pub(super) token: Arc<str>,
    pub(super) key: Arc<str>,
    pub(super) body_bytes: u64,
    pub(super) body_checksum: u32,
}

/// The replies to one batch.
#[derive(Clone)]
pub(super) struct Answer {
    pub(super) request: Identity,
    /// The number of the last line before the batch.
    pub(super) after: u64,
    /// The number of the batch's last line.
    pub(super) through: u64,
    pub(super) at_millis: u64,
    pub(super) text: Box<str>,
}

/// The kept answers, by the name of their token. A token that has none has no entry.
#[derive(Clone, Default)]
pub(super) struct Answers(BTreeMap<Arc<str>, OfToken>);

#[derive(Clone, Default)]
struct OfToken {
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
    pub(super) fn new(token: Arc<str>, key: Arc<str>, body: &[u8]) -> Self {
        Self {
            token,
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
    /// Finds the replies to the batch that follows line `after`, if an earlier try got that far.
    pub(super) fn find(&self, request: &Identity, after: u64) -> Result<Option<&Answer>, Refusal> {
        let start = (Arc::clone(&request.key), after);
        let kept = self.0.get(&request.token);
        match kept.and_then(|kept| kept.by_start.get(&start)) {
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
        let kept = self.0.entry(Arc::clone(&answer.request.token)).or_default();
        kept.bytes += answer.bytes();
        kept.by_start.insert(answer.start(), Arc::clone(&answer));
        kept.oldest_first.push_back(answer);
        // The token that uses most memory loses its oldest answer, so that no token can push out
        // the answers of the others.
        while self.0.values().map(|kept| kept.bytes).sum::<usize>() > KEPT_REPLIES_BYTES
            && let Some(largest) = self.0.values_mut().max_by_key(|kept| kept.bytes)
        {
            largest.forget_oldest();
        }
    }

    pub(super) fn expire(&mut self, now: Time) {
        let is_due = |it: &Arc<Answer>| Time::from_millis(it.at_millis) + KEPT_REPLIES_TIME <= now;
        self.0.retain(|_, kept| {
            while kept.oldest_first.front().is_some_and(is_due) {
                kept.forget_oldest();
            }
            !kept.oldest_first.is_empty()
        });
    }

    /// Dates every answer that is later than `to` back to that time, so that it still expires.
    #[cfg(feature = "raft")]
    pub(super) fn set_back(&mut self, to: Time) {
        for answer in std::mem::take(self).iter() {
            let mut answer = Arc::clone(answer);
            if answer.at_millis > to.as_millis() {
                Arc::make_mut(&mut answer).at_millis = to.as_millis();
            }
            self.keep(answer);
        }
    }

    /// The time of the newest answer.
    pub(super) fn latest(&self) -> Time {
        let newest = self.0.values().filter_map(|kept| kept.oldest_first.back());
        Time::from_millis(newest.map(|answer| answer.at_millis).max().unwrap_or(0))
    }

    /// All the answers, grouped by token, with each token's oldest first.
    #[cfg(any(test, feature = "raft"))]
    pub(super) fn iter(&self) -> impl Iterator<Item = &Arc<Answer>> {
        self.0.values().flat_map(|kept| &kept.oldest_first)
    }
}

impl OfToken {
    fn forget_oldest(&mut self) {
        if let Some(oldest) = self.oldest_first.pop_front() {
            self.bytes -= oldest.bytes();
            self.by_start.remove(&oldest.start());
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
        Identity::new("".into(), number.to_string().into(), b"body")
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
        assert!(answers.0.is_empty());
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

    #[test]
    fn a_token_that_keeps_much_pushes_out_only_its_own_answers() {
        let mut answers = Answers::default();
        answers.keep(answer(0, 10));
        for number in 1..10 {
            let mut greedy = answer(number, KEPT_REPLIES_BYTES / 4);
            Arc::make_mut(&mut greedy).request.token = "greedy".into();
            answers.keep(greedy);
        }
        assert!(has(&answers, 0));
        assert_eq!(answers.iter().count(), 1 + 3);
    }
}
