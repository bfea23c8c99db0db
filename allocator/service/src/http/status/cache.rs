//! Shares an answer among all who ask while it is fresh.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use tokio::time::timeout;

use crate::http::refusal::Refusal;
use crate::http::turns::{Turn, Turns};
use crate::lock::lock;

const FRESH_FOR: Duration = Duration::from_secs(1);

/// After this long the page is told to ask again.
const LONGEST_WAIT: Duration = Duration::from_secs(20);

const MAX_ANSWERS: usize = 256;

pub(super) struct Cache<T> {
    answers: Mutex<HashMap<String, (Instant, T)>>,
}

impl<T: Clone> Cache<T> {
    pub(super) fn new() -> Self {
        Self {
            answers: Mutex::default(),
        }
    }

    /// Gives the fresh answer for `key`, or waits for a turn and calls `read`.
    ///
    /// `read` hands the turn back, and it is held until the answer is stored, so that the next in
    /// line finds it.
    pub(super) async fn get<F: Future<Output = Result<(T, Turn), Refusal>>>(
        &self,
        key: &str,
        turns: &Turns,
        read: impl FnOnce(Turn) -> F,
    ) -> Result<T, Refusal> {
        if let Some(answer) = self.find(key) {
            return Ok(answer);
        }
        let in_turn = async {
            let turn = turns.take().await;
            // Another page may have asked the same just before this one.
            match self.find(key) {
                Some(answer) => Ok(answer),
                None => (read(turn).await).map(|(answer, _turn)| self.keep(key, answer)),
            }
        };
        let answer = timeout(LONGEST_WAIT, in_turn).await;
        answer.unwrap_or_else(|_| Err(Refusal::busy("the allocator is busy")))
    }

    fn find(&self, key: &str) -> Option<T> {
        let answers = lock(&self.answers);
        let (made, answer) = answers.get(key)?;
        (made.elapsed() < FRESH_FOR).then(|| answer.clone())
    }

    fn keep(&self, key: &str, answer: T) -> T {
        let mut answers = lock(&self.answers);
        answers.retain(|_, (made, _)| made.elapsed() < FRESH_FOR);
        if answers.len() < MAX_ANSWERS {
            answers.insert(key.to_owned(), (Instant::now(), answer.clone()));
        }
        answer
    }
}
