//! The tests of attributes by which the [ladder](super::ladder) keeps agents apart.

use smallvec::SmallVec;

use crate::value::{Attributes, Constraint, Constraints};

pub(super) const MAX_QUESTIONS: usize = 14;

/// A bit for each question that holds of an agent.
pub(crate) type Verdicts = u16;

/// The *questions* are the single tests that common constraints are made of. They are sorted, so
/// that they stay the same when those constraints only change places in the mix.
#[derive(Clone, Debug, Default)]
pub(crate) struct Questions(Vec<Constraint>);

impl Questions {
    /// Takes the tests of as many of `all` as there is room for. Earlier constraints have
    /// precedence.
    pub(crate) fn new<'a>(all: impl Iterator<Item = &'a Constraints>) -> Self {
        let mut questions = Self::default();
        for constraints in all {
            let known = questions.0.len();
            for test in constraints.groups().iter().flatten() {
                if questions.bit(test).is_none() {
                    questions.0.push(test.clone());
                }
                if questions.0.len() > MAX_QUESTIONS {
                    questions.0.truncate(known);
                    break;
                }
            }
        }
        questions.0.sort_by(|a, b| a.question().cmp(&b.question()));
        questions
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn ask(&self, attributes: &Attributes) -> Verdicts {
        let bits = (0..).zip(&self.0);
        bits.fold(0, |all, (at, test)| {
            all | Verdicts::from(test.holds(attributes)) << at
        })
    }

    /// Whether the verdicts alone decide if an agent passes `constraints`.
    pub(crate) fn settle(&self, constraints: &Constraints) -> bool {
        (constraints.groups().iter().flatten()).all(|test| self.bit(test).is_some())
    }

    /// For each group of `constraints`, the questions that must hold and those that must not.
    /// Returns `None` if a test is not among the questions.
    pub(crate) fn groups_of(
        &self,
        constraints: &Constraints,
    ) -> Option<SmallVec<[(Verdicts, Verdicts); 2]>> {
        if constraints.is_empty() {
            return Some(SmallVec::from_slice(&[(0, 0)]));
        }
        let add = |(hold, fail), test: &Constraint| {
            let bit = self.bit(test)?;
            Some(if test.negated {
                (hold, fail | bit)
            } else {
                (hold | bit, fail)
            })
        };
        (constraints.groups().iter())
            .map(|group| group.iter().try_fold((0, 0), add))
            .collect()
    }

    fn bit(&self, test: &Constraint) -> Option<Verdicts> {
        let at = self
            .0
            .iter()
            .position(|known| known.question() == test.question())?;
        Some(1 << at)
    }
}

impl PartialEq for Questions {
    fn eq(&self, other: &Self) -> bool {
        (self.0.iter().map(Constraint::question)).eq(other.0.iter().map(Constraint::question))
    }
}
