use std::marker::PhantomData;

use smallvec::SmallVec;

use crate::value::Slot;

/// What a [`PairBits`] says of one slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pair {
    Absent,
    Present,
    /// Present, and with the second bit set. What that means is up to the user.
    Flagged,
}

/// How many words are stored inline. That is enough for an agent that is declined once a second,
/// with the default refusal of five.
const INLINE: usize = 6;

/// A sparse set of slots with a flag on each, at two bits a slot.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PairBits<S> {
    /// The words are sorted by `index`, and none is empty.
    words: SmallVec<[Word; INLINE]>,
    slot: PhantomData<S>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Word {
    index: u32,
    present: u32,
    flagged: u32,
}

impl<S: Slot> PairBits<S> {
    #[inline]
    pub(crate) fn get(&self, slot: S) -> Pair {
        let (index, bit) = split(slot);
        match self.locate(index).map(|at| &self.words[at]) {
            Ok(word) if word.flagged & bit != 0 => Pair::Flagged,
            Ok(word) if word.present & bit != 0 => Pair::Present,
            _ => Pair::Absent,
        }
    }

    /// A quick way to ask of many slots whether they are flagged.
    #[inline]
    pub(crate) fn flags(&self) -> impl Fn(S) -> bool + Copy {
        let words = &self.words[..];
        move |slot| {
            let (index, bit) = split(slot);
            locate(words, index).is_ok_and(|at| words[at].flagged & bit != 0)
        }
    }

    /// The slots that are not flagged in `other`.
    pub(crate) fn unflagged_in(&self, other: &Self) -> impl Iterator<Item = S> {
        let flagged = |index| other.locate(index).map_or(0, |at| other.words[at].flagged);
        self.words
            .iter()
            .flat_map(move |word| slots(word.index, word.present & !flagged(word.index)))
    }

    /// Adds `slot`, and sets or clears its flag.
    #[inline]
    pub(crate) fn insert(&mut self, slot: S, flagged: bool) {
        let (index, bit) = split(slot);
        let at = self.locate(index).unwrap_or_else(|at| {
            self.words.insert(
                at,
                Word {
                    index,
                    present: 0,
                    flagged: 0,
                },
            );
            at
        });
        let word = &mut self.words[at];
        word.present |= bit;
        word.flagged = if flagged {
            word.flagged | bit
        } else {
            word.flagged & !bit
        };
    }

    #[inline]
    pub(crate) fn remove(&mut self, slot: S) {
        let (index, bit) = split(slot);
        let Ok(at) = self.locate(index) else { return };
        let word = &mut self.words[at];
        word.present &= !bit;
        word.flagged &= !bit;
        if word.present == 0 {
            self.words.remove(at);
            if self.words.spilled() && self.words.len() < self.words.capacity().div_ceil(4) {
                self.words.shrink_to_fit();
            }
        }
    }

    #[inline]
    pub(crate) fn clear_flags(&mut self) {
        self.words.iter_mut().for_each(|word| word.flagged = 0);
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = S> {
        self.words
            .iter()
            .flat_map(|word| slots(word.index, word.present))
    }

    #[inline]
    fn locate(&self, index: u32) -> Result<usize, usize> {
        locate(&self.words, index)
    }
}

impl<S> PairBits<S> {
    pub(crate) const fn new() -> Self {
        Self {
            words: SmallVec::new_const(),
            slot: PhantomData,
        }
    }
}

impl<S> Default for PairBits<S> {
    fn default() -> Self {
        Self::new()
    }
}

#[inline]
fn split(slot: impl Slot) -> (u32, u32) {
    (slot.key() / u32::BITS, 1 << (slot.key() % u32::BITS))
}

#[inline]
fn locate(words: &[Word], index: u32) -> Result<usize, usize> {
    if words.len() <= INLINE {
        // Counting has no branch to mispredict.
        let at = words.iter().filter(|word| word.index < index).count();
        return match words.get(at) {
            Some(word) if word.index == index => Ok(at),
            _ => Err(at),
        };
    }
    // In a dense set each word lies at its own index.
    match words.get(index as usize) {
        Some(word) if word.index == index => Ok(index as usize),
        _ => words.binary_search_by_key(&index, |word| word.index),
    }
}

/// The slots of the set bits of word `index`.
fn slots<S: Slot>(index: u32, mut bits: u32) -> impl Iterator<Item = S> {
    std::iter::from_fn(move || {
        let lowest = std::num::NonZeroU32::new(bits)?.trailing_zeros();
        bits &= bits - 1;
        Some(S::from_key(index * u32::BITS + lowest))
    })
}
