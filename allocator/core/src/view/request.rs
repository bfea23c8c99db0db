use crate::spec::RequestIx;
use crate::state::RequestRecord;
use crate::value::{FrameworkId, Key, Resources, Role};

view! {
    /// A request that wants tasks or has some on offer.
    RequestView(RequestIx): key, role, resources, count
}

impl<'a> RequestView<'a> {
    /// Who asked.
    pub fn framework(&self) -> FrameworkId {
        self.cluster.state.frameworks[self.record().member].framework
    }

    /// The role that it asked in.
    pub fn role(&self) -> &'a Role {
        &self.cluster.state.frameworks[self.record().member].role
    }

    /// The caller's key for it.
    pub fn key(&self) -> &'a Key {
        &self.record().spec.key
    }

    /// What one task needs.
    pub fn resources(&self) -> &'a Resources {
        &self.record().spec.shape
    }

    /// How many tasks have yet to be accepted.
    pub fn count(&self) -> u64 {
        self.record().spec.count
    }

    /// How many tasks are on offer.
    pub fn on_offer(&self) -> u64 {
        self.cluster.index.queues.on_offer(self.slot)
    }

    /// Whether its tasks are offered all at once.
    pub fn is_gang(&self) -> bool {
        self.record().spec.gang
    }

    /// Whether resources are being kept for it.
    pub fn is_holding(&self) -> bool {
        self.cluster.state.holds.get(self.slot).is_some()
    }

    fn record(&self) -> &'a RequestRecord {
        &self.cluster.state.requests[self.slot]
    }
}
