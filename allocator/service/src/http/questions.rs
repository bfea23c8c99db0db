//! Keeps questions from holding up calls, cycles and the shutdown.
//!
//! A question is a call that changes nothing. Batches with questions take turns, and get at most
//! half of the allocator's time. `reclaim` can take far longer than the others, so on a large
//! cluster another thread works it out on a copy of the state.

use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use offerwheel::json::{Call, Reply, Session};
use offerwheel::{Error, ErrorKind, Result, Time};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::access::{Caller, Permitted};
use super::turns::{Turn, Turns};
use crate::limits::QUESTION_SLICE;

/// With no more agents, tasks and requests than this, `reclaim` runs on the allocator's thread.
const SMALL_CLUSTER: usize = 1000;

/// How long questions are still answered once the shutdown has begun.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(1);

/// The limits that the questions of all requests share.
pub(super) struct Questions {
    turns: Turns,
    /// This has one permit, so that there is at most one copy of the state.
    copy: Arc<Semaphore>,
    /// How long a batch may wait for its turn.
    patience: Duration,
    /// This is cancelled when the shutdown begins.
    closing: CancellationToken,
    /// When a question first noticed the shutdown. The grace counts from then.
    closed_at: OnceLock<tokio::time::Instant>,
}

/// One batch's permission to ask questions, and what has come of them.
#[derive(Default)]
pub(super) struct Asking {
    /// The reply to the batch's first question, if that has been worked out on a copy.
    ready: Option<Result<Reply>>,
    /// The batch's turn, or why it got none. A batch without questions has `None`.
    turn: Option<Result<Turn>>,
    may_copy: Option<OwnedSemaphorePermit>,
    began: Option<Instant>,
    set_aside: Option<SetAside>,
}

/// A slow question, with a copy of the state to answer it on. It is always a `reclaim`, which no
/// team may ask, so it needs no check of ownership.
pub(super) struct SetAside {
    session: Session,
    call: Call,
    now: Time,
    permit: OwnedSemaphorePermit,
}

/// Whether a call must wait for a turn. `stats` costs next to nothing, so it need not.
pub(super) fn takes_turns(call: &Call) -> bool {
    call.is_question() && call.name() != "stats"
}

fn is_slow(call: &Call) -> bool {
    call.name() == "reclaim"
}

impl Questions {
    pub(super) fn new(patience: Duration, closing: CancellationToken) -> Self {
        Self {
            turns: Turns::new(2, QUESTION_SLICE),
            copy: Arc::new(Semaphore::new(1)),
            patience,
            closing,
            closed_at: OnceLock::new(),
        }
    }

    /// Waits until the shutdown's grace is over, and gives the error for unanswered questions.
    async fn shutdown(&self) -> Error {
        self.closing.cancelled().await;
        let began = *self.closed_at.get_or_init(tokio::time::Instant::now);
        tokio::time::sleep_until(began + SHUTDOWN_GRACE).await;
        refusal("the service is shutting down")
    }
}

impl Asking {
    /// Waits until the questions among `calls` may be asked, or are to be refused.
    pub(super) async fn wait<'a>(
        questions: &Questions,
        caller: &Caller,
        calls: impl Iterator<Item = &'a Call>,
        ready: Option<Result<Reply>>,
    ) -> Self {
        let open = calls.filter(|call| takes_turns(call));
        let open = open.skip(ready.is_some().into());
        let mut this = Self {
            ready,
            ..Self::default()
        };
        let Some(any_slow) = open.map(is_slow).max() else {
            return this;
        };
        let Questions { turns, copy, .. } = questions;
        let turn = async {
            if any_slow {
                this.may_copy = Arc::clone(copy).acquire_owned().await.ok();
            }
            let turn = turns.take().await;
            match caller.budget.is_spent() {
                true => Err(refusal("too many large replies are waiting to be read")),
                false => Ok(turn),
            }
        };
        let turn = tokio::select! {
            biased;
            why = questions.shutdown() => Err(why),
            turn = turn => turn,
            () = sleep(questions.patience) => Err(refusal("too many questions are waiting")),
        };
        this.turn = Some(turn);
        this
    }

    /// Why the questions are refused, if they are.
    pub(super) fn refusal(&self) -> Option<&Error> {
        self.turn.as_ref()?.as_ref().err()
    }

    /// Answers a question, on the allocator's thread. It gives `None` if the batch must stop before
    /// this question, because its time is up or the question is set aside.
    pub(super) fn ask(
        &mut self,
        session: &mut Session,
        caller: &Caller,
        permitted: &Permitted,
        now: Time,
    ) -> Option<Result<Reply>> {
        if self.ready.is_some() {
            return self.ready.take();
        }
        let turn = match self.turn.as_mut()? {
            Ok(turn) => turn,
            Err(why) => return Some(Err(why.clone())),
        };
        let now_here = Instant::now();
        if now_here - *self.began.get_or_insert(now_here) >= QUESTION_SLICE {
            return None;
        }
        let call = permitted.call();
        let stats = session.allocator().stats();
        if is_slow(call) && stats.agents + stats.tasks + stats.requests > SMALL_CLUSTER {
            self.set_aside = self.may_copy.take().map(|permit| SetAside {
                session: turn.run(|| session.clone()),
                call: call.clone(),
                now,
                permit,
            });
            return None;
        }
        Some(turn.run(|| caller.serve(session, permitted, now)))
    }

    /// Ends the turn, and gives the question that was set aside, if there is one.
    pub(super) fn finish(self) -> Option<SetAside> {
        self.set_aside
    }
}

impl SetAside {
    /// Answers on a thread of its own. The runtime's pool will not do, since the shutdown would
    /// wait for it.
    pub(super) async fn answer(mut self, questions: &Questions) -> Result<Reply> {
        let (reply, replied) = oneshot::channel();
        let work = move || {
            let _ = reply.send(self.session.serve(&self.call, self.now));
            drop(self.session);
            drop(self.permit);
        };
        // If the thread cannot start, the sender is dropped, and the question is refused below.
        let _ = thread::Builder::new().name("reclaim".into()).spawn(work);
        tokio::select! {
            why = questions.shutdown() => Err(why),
            reply = replied => reply.unwrap_or_else(|_| Err(refusal("its thread has failed"))),
        }
    }
}

fn refusal(why: &str) -> Error {
    let message = format!("the question was not answered: {why}");
    Error::new(ErrorKind::LimitExceeded, message)
}
