//! What a cycle has to tell one framework.

use crate::{Amount, DeviceIds, Key, Resources, Role, Window};

/// An offer, an inverse offer, or the end of one, for a server to pass on to its framework.
///
/// It displays as one line of JSON, whose `event` is `offer`, `rescind`, `inverse_offer` or
/// `inverse_rescind`.
#[derive(Clone, Debug)]
pub struct Notice(pub(crate) NoticeKind);

impl Notice {
    /// The framework to tell, or `None` if it has been removed since.
    pub fn framework(&self) -> Option<&str> {
        match &self.0 {
            NoticeKind::Offer(offer) => Some(&offer.framework),
            NoticeKind::Rescind { framework, .. } => framework.as_deref(),
            NoticeKind::InverseOffer(pair) | NoticeKind::InverseRescind(pair) => {
                Some(&pair.framework)
            }
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum NoticeKind {
    Offer(NumberedOffer),
    Rescind {
        offer: u64,
        framework: Option<String>,
    },
    InverseOffer(Inverse),
    InverseRescind(Inverse),
}

#[derive(Clone, Debug)]
pub(crate) struct NumberedOffer {
    pub(crate) offer: u64,
    pub(crate) agent: String,
    pub(crate) framework: String,
    pub(crate) role: Role,
    pub(crate) resources: Resources,
    pub(crate) fills: Vec<Filled>,
    /// What a plain offer has of each device, by name and id.
    pub(crate) devices: Vec<(String, String, Amount)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Filled {
    pub(crate) request: Key,
    pub(crate) part: Option<Key>,
    pub(crate) alternative: Option<usize>,
    pub(crate) count: u64,
    pub(crate) gang_size: Option<u64>,
    pub(crate) devices: Vec<DeviceIds>,
}

#[derive(Clone, Debug)]
pub(crate) struct Inverse {
    pub(crate) agent: String,
    pub(crate) framework: String,
    /// A rescind has none.
    pub(crate) window: Option<Window>,
}
