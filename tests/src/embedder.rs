//! Steps as calls of the Rust API, with no model beside them.

use offerwheel::{Allocator, Time};

use crate::call::Settings;
use crate::driver::{Step, Subject};

/// An allocator with metrics on, and the clock of the program that embeds it.
pub struct Embedder {
    core: Subject,
    clock: Time,
}

impl Embedder {
    /// The allocator.
    pub fn allocator(&self) -> &Allocator {
        &self.core.allocator
    }

    /// Takes the step as a [`Client`](crate::Client) would, and says whether it succeeded.
    pub fn take(&mut self, step: &Step) -> bool {
        let mut succeeded = true;
        let allocator = &mut self.core.allocator;
        match step {
            Step::Call(call) | Step::Unpolled(call) => {
                succeeded = self.core.apply(call, self.clock) == Some(Ok(()));
            }
            Step::Clock(time) => self.clock = *time,
            Step::Explain => self.explain(),
            Step::Reclaim => drop(allocator.reclaim(self.clock)),
            Step::Commit(index) => {
                let advice = allocator.reclaim(self.clock);
                for piece in advice.get(*index..=*index).unwrap_or(&advice) {
                    succeeded &= allocator.commit(piece, self.clock).is_ok();
                }
            }
            Step::Metrics => drop(allocator.metrics().snapshot()),
            // A restore would drop whatever the indexes have leaked.
            Step::Rebuild => {}
        }
        if !matches!(step, Step::Unpolled(_)) {
            while self.core.allocator.poll_event().is_some() {}
        }
        succeeded
    }

    /// Gives up the ids of all that has ended, which are kept so that steps can use stale ones.
    pub fn forget_ended(&mut self) {
        self.core.forget_ended();
    }

    fn explain(&self) {
        let allocator = self.allocator();
        for framework in allocator.frameworks() {
            for role in framework.roles() {
                let id = framework.id();
                allocator
                    .explain_all(id, role, self.clock)
                    .expect("it is subscribed");
                for agent in allocator.agents().take(1) {
                    allocator
                        .explain(id, role, agent.id(), self.clock)
                        .expect("both are live");
                }
            }
        }
        for it in allocator.requests() {
            let why = allocator.explain_request(it.framework(), it.role(), it.key(), self.clock);
            why.expect("it is waiting");
        }
    }
}

impl Default for Embedder {
    fn default() -> Self {
        let mut core = Subject::new(&Settings::default());
        core.allocator.metrics();
        Self {
            core,
            clock: Time::ZERO,
        }
    }
}

impl std::fmt::Debug for Embedder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.allocator().fmt(f)
    }
}
