//! Answers that are worked out one at a time, and shared while they are fresh.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::body::Bytes;
use tokio::time::timeout;

use crate::http::refusal::Refusal;
use crate::http::turns::{Turn, Turns};

/// The work behind one cache takes a fiftieth of the time.
const STRETCH: u32 = 50;

/// Enough that a page opens at once on a large cluster.
const BURST: Duration = Duration::from_millis(200);

/// After this long the page is told to ask again.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

const MAX_ANSWERS: usize = 256;

pub(super) struct Cache {
    fresh_for: Duration,
    turns: Turns,
    answers: Mutex<HashMap<String, (Instant, Bytes)>>,
}

impl Cache {
    pub(super) fn new(fresh_for: Duration) -> Self {
        Self {
            fresh_for,
            turns: Turns::new(STRETCH, BURST),
            answers: Mutex::default(),
        }
    }

    /// `read` gives the turn back, so that the next in line finds its answer.
    pub(super) async fn get<F: Future<Output = Result<(String, Turn), Refusal>>>(
        &self,
        key: &str,
        read: impl FnOnce(Turn) -> F,
    ) -> Result<Bytes, Refusal> {
        let asked = Instant::now();
        if let Some(answer) = self.find(key, asked) {
            return Ok(answer);
        }
        let in_turn = async {
            let turn = self.turns.take().await;
            // Another page may have asked the same just before this one.
            match self.find(key, asked) {
                Some(answer) => Ok(answer),
                None => (read(turn).await).map(|(text, _turn)| self.keep(key, text.into())),
            }
        };
        let answer = timeout(LONGEST_WAIT, in_turn).await;
        answer.unwrap_or_else(|_| Err(Refusal::busy("the allocator is busy")))
    }

    fn find(&self, key: &str, asked: Instant) -> Option<Bytes> {
        let answers = self.answers();
        let (made, answer) = answers.get(key)?;
        (asked < *made + self.fresh_for).then(|| answer.clone())
    }

    fn keep(&self, key: &str, answer: Bytes) -> Bytes {
        let mut answers = self.answers();
        answers.retain(|_, (made, _)| made.elapsed() < self.fresh_for + LONGEST_WAIT);
        if answers.len() < MAX_ANSWERS || answers.contains_key(key) {
            answers.insert(key.to_owned(), (Instant::now(), answer.clone()));
        }
        answer
    }

    fn answers(&self) -> MutexGuard<'_, HashMap<String, (Instant, Bytes)>> {
        self.answers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
