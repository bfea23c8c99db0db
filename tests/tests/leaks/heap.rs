//! Two ways to read the live heap.

#[global_allocator]
static HEAP: cap::Cap<dhat::Alloc> = cap::Cap::new(dhat::Alloc, usize::MAX);

/// Reads the live heap in bytes, from when it was started.
pub(crate) enum Meter {
    Dhat(dhat::Profiler),
    /// For tests with tens of millions of allocations, each of which would cost dhat a backtrace.
    Counter,
}

impl Meter {
    pub(crate) fn dhat() -> Self {
        Self::Dhat(
            dhat::Profiler::builder()
                .testing()
                .trim_backtraces(Some(1))
                .build(),
        )
    }

    pub(crate) fn live(&self) -> usize {
        match self {
            Self::Dhat(_) => dhat::HeapStats::get().curr_bytes,
            Self::Counter => HEAP.allocated(),
        }
    }

    /// Runs `rounds` rounds after a warm-up, and fails if the heap is then higher than after that.
    pub(crate) fn assert_flat(&self, rounds: u64, mut round: impl FnMut(u64)) {
        // Churn can double a hash table once, at a moment that depends on its random keys.
        let warm_up = rounds / 4;
        (0..warm_up / 2).for_each(&mut round);
        // The few spare bytes of an emptied list depend on the round's names, so one reading is not
        // the level.
        let readings = (warm_up / 2..warm_up).map(|number| {
            round(number);
            self.live()
        });
        let warm = readings.max().expect("a warm-up of some rounds");
        (warm_up..warm_up + rounds).for_each(&mut round);
        let end = self.live();
        assert!(
            end <= warm,
            "the heap grew from {warm} to {end} bytes in {rounds} rounds"
        );
    }

    /// Runs rounds until a stretch of them adds less than a byte a round, and fails if none does.
    ///
    /// Each stretch ends three times as late as the last, so a list that leaks doubles in each. A
    /// table that doubles once cannot raise the heap in all of them. A stretch is judged by its median:
    /// where rounds differ, the highest reading rises with the number of readings, leak or none.
    pub(crate) fn assert_levels_off(&self, mut round: impl FnMut(u64)) {
        const ENDS: [usize; 6] = [0, 6, 18, 54, 162, 486];
        let middle = |stretch: usize| ENDS[stretch].midpoint(ENDS[stretch + 1]);
        let mut readings = [0; ENDS[5]];
        let mut heights = [0; 5];
        for stretch in 0..heights.len() {
            let readings = &mut readings[ENDS[stretch]..ENDS[stretch + 1]];
            for (number, reading) in (ENDS[stretch] as u64 + 1..).zip(&mut *readings) {
                round(number);
                *reading = self.live();
            }
            readings.sort_unstable();
            heights[stretch] = readings[readings.len() / 2];
            if let Some(last) = stretch.checked_sub(1)
                && heights[stretch] < heights[last] + (middle(stretch) - middle(last))
            {
                return;
            }
        }
        panic!("the heap keeps growing: {heights:?}");
    }
}

/// Runs `work`, and aborts the process if the heap grows by more than `bytes` on the way.
pub(crate) fn with_at_most(bytes: usize, work: impl FnOnce()) {
    HEAP.set_limit(HEAP.allocated() + bytes).unwrap();
    work();
    HEAP.set_limit(usize::MAX).unwrap();
}
