//! Lists of steps: running one, and cutting a failing one down to what matters.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use regex::Regex;

use super::pair::{Pair, Seen, Step};
use super::twins;
use crate::call::Settings;

/// Steps to take on a new allocator and a new model.
#[derive(Clone, Debug, Default)]
pub struct Script {
    /// How both are configured.
    pub settings: Settings,
    /// What is done to them.
    pub steps: Vec<Step>,
}

/// A script on which the allocator and the model differ, or on which one of them panics.
#[derive(Clone)]
pub struct Failure {
    script: Box<Script>,
    message: String,
}

impl Script {
    /// Takes the steps, and then removes everything.
    ///
    /// # Errors
    /// At the first check that fails.
    pub fn run(&self) -> Result<Seen, Failure> {
        let mut steps = self.steps.iter().cloned();
        Self::improvise(self.settings.clone(), |_| steps.next())
    }

    /// Runs a script whose steps are chosen in view of the state so far.
    pub(crate) fn improvise(
        settings: Settings,
        mut next: impl FnMut(&Pair) -> Option<Step>,
    ) -> Result<Seen, Failure> {
        let mut pair = Pair::new(&settings);
        let mut steps = Vec::new();
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            while let Some(step) = next(&pair) {
                steps.push(step.clone());
                pair.step(&step)?;
            }
            twins::compare(&settings, &steps)?;
            pair.drain()
        }));
        match outcome.unwrap_or_else(|_| Err("panicked; the message is above".to_owned())) {
            Ok(()) => Ok(pair.seen),
            Err(message) => Err(Failure {
                script: Box::new(Script { settings, steps }),
                message,
            }),
        }
    }
}

impl Failure {
    /// What went wrong, without the script.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The failure with every step left out that it can do without.
    #[must_use]
    pub fn minimized(mut self) -> Self {
        loop {
            let before = self.script.steps.len();
            for span in [8, 2, 1] {
                for start in (0..self.script.steps.len()).rev() {
                    self = self.without(start..start + span).unwrap_or(self);
                }
            }
            if self.script.steps.len() == before {
                return self;
            }
        }
    }

    fn without(&self, range: std::ops::Range<usize>) -> Option<Self> {
        self.script.steps.get(range.clone())?;
        let mut shorter = self.script.clone();
        shorter.steps.drain(range);
        shorter.run().err()
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noise = Regex::new(r#" \w+: (false|None|\[\]|""|Attributes\(""\)),?|\b\w+Spec "#)
            .expect("the pattern is valid");
        let brief = |text: String| noise.replace_all(&text, "").replace('"', "");
        writeln!(f, "{}", brief(format!("{:?}", self.script.settings)))?;
        for step in &self.script.steps {
            let line = match step {
                Step::Call(call) => format!("{call:?}"),
                other => format!("{other:?}"),
            };
            writeln!(f, "  {}", brief(line))?;
        }
        f.write_str(&self.message)
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
