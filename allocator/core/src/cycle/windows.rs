//! A window is a hold that is booked ahead, for the `not_before` of its request.

use super::state::Cycle;
use crate::placement::Delay;
use crate::spec::RequestIx;

impl Cycle<'_> {
    /// Books the time of each early request that asks to hold, around the holds that stand.
    pub(super) fn book_windows(&mut self) {
        let state = self.state();
        let windows = self
            .index()
            .queues
            .windows()
            .filter(|_| state.recovery.is_none());
        for request in Vec::from_iter(windows) {
            if !self.is_holding(request)
                && state.frameworks.is_served(state.requests[request].member)
                && self.could_ever_start(request)
            {
                self.serve(&state.new_hold(request, self.index().now), true);
            }
        }
    }

    /// What keeps an early request from starting when it is due, given the holds served so far.
    pub(crate) fn delay_of(&mut self, request: RequestIx) -> Option<Delay> {
        let (planner, index) = self.searching();
        planner.delay_of(index, request)
    }
}
