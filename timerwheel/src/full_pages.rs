//! Finds the lowest page that has room.

use alloc::vec::Vec;

const WORD: usize = u64::BITS as usize;

/// The set of page numbers that are full.
#[derive(Clone, Default)]
pub(crate) struct FullPages {
    /// One bit for each page.
    words: Vec<u64>,
    /// One bit for each of `words`, set if all of its bits are. One word here stands for a million
    /// values, so the search through them is short.
    summary: Vec<u64>,
    /// The lowest page that is not in the set.
    first_open: usize,
}

impl FullPages {
    pub(crate) const fn new() -> Self {
        Self {
            words: Vec::new(),
            summary: Vec::new(),
            first_open: 0,
        }
    }

    #[inline]
    pub(crate) fn first_open(&self) -> usize {
        self.first_open
    }

    /// Records that the first open page has filled up.
    #[inline]
    pub(crate) fn close_first(&mut self) {
        if set(&mut self.words, self.first_open) == u64::MAX {
            set(&mut self.summary, self.first_open / WORD);
        }
        let filled = self.summary.iter().take_while(|&&word| word == u64::MAX);
        let word = first_clear(&self.summary, filled.count());
        self.first_open = first_clear(&self.words, word);
    }

    #[inline]
    pub(crate) fn reopen(&mut self, page: usize) {
        clear(&mut self.words, page);
        clear(&mut self.summary, page / WORD);
        self.first_open = self.first_open.min(page);
    }

    /// Frees the bits from `pages` on, none of which may be set.
    pub(crate) fn shrink_to(&mut self, pages: usize) {
        debug_assert!(self.first_open <= pages, "no page that is freed is full");
        self.words.truncate(pages.div_ceil(WORD));
        self.words.shrink_to_fit();
        self.summary.truncate(self.words.len().div_ceil(WORD));
        self.summary.shrink_to_fit();
    }
}

/// Sets a bit that lies at most one word past the end, and returns its word.
#[inline]
fn set(words: &mut Vec<u64>, bit: usize) -> u64 {
    if bit / WORD == words.len() {
        words.push(0);
    }
    let word = &mut words[bit / WORD];
    *word |= 1 << (bit % WORD);
    *word
}

#[inline]
fn clear(words: &mut [u64], bit: usize) {
    if let Some(word) = words.get_mut(bit / WORD) {
        *word &= !(1 << (bit % WORD));
    }
}

/// The number of the first clear bit of word `index`. Words past the end are all clear.
#[inline]
fn first_clear(words: &[u64], index: usize) -> usize {
    let ones = words.get(index).map_or(0, |word| word.trailing_ones());
    index * WORD + ones as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reopened_pages_come_back_lowest_first_across_summary_words() {
        let mut full = FullPages::new();
        for page in 0..10_000 {
            assert_eq!(full.first_open(), page);
            full.close_first();
        }
        let mut reopened = [9_999, 4_096, 63, 8_191, 0, 4_095, 64];
        for page in reopened {
            full.reopen(page);
        }
        reopened.sort_unstable();
        for page in reopened {
            assert_eq!(full.first_open(), page);
            full.close_first();
        }
        assert_eq!(full.first_open(), 10_000);
    }

    #[test]
    fn shrinking_keeps_only_the_pages_that_remain() {
        let mut full = FullPages::new();
        (0..5_000).for_each(|_| full.close_first());
        (4_100..5_000).for_each(|page| full.reopen(page));
        full.shrink_to(4_100);
        assert_eq!(full.words.capacity(), 4_100_usize.div_ceil(WORD));
        full.reopen(7);
        full.close_first();
        assert_eq!(full.first_open(), 4_100);
    }
}
