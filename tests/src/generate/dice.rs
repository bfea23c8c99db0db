//! Choices read from bytes.

use std::cell::Cell;

/// Each choice uses up bytes. A zero, or the end of the bytes, gives the plainest choice.
pub(super) struct Dice<'a>(Cell<&'a [u8]>);

impl<'a> Dice<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self(Cell::new(bytes))
    }

    pub(super) fn below(&self, bound: usize) -> usize {
        let (byte, rest) = self.0.get().split_first().unwrap_or((&0, &[]));
        self.0.set(rest);
        usize::from(*byte) * bound / 256
    }

    pub(super) fn one_in(&self, odds: usize) -> bool {
        self.below(odds) + 1 == odds
    }

    pub(super) fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub(super) fn any<T>(&self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        let choices: Vec<T> = choices.into_iter().collect();
        let index = self.below(choices.len());
        choices.into_iter().nth(index)
    }

    pub(super) fn weighted<T: Clone>(&self, choices: &[(usize, T)]) -> T {
        let total: usize = choices.iter().map(|(weight, _)| weight).sum();
        let roll = (self.below(256) * 256 + self.below(256)) * total / (256 * 256);
        let mut each = choices
            .iter()
            .flat_map(|(weight, choice)| std::iter::repeat_n(choice, *weight));
        each.nth(roll).expect("some choice has weight").clone()
    }
}
