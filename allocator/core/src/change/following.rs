//! Making a call as a log says that it went, whatever today's rules would choose.
//!
//! Every rule that refuses a call or picks offers to rescind asks here first. What the books need,
//! such as the end of a removed agent's offers, is no choice and does not ask.

use std::time::Duration;

use super::Cluster;
#[cfg(feature = "json")]
use super::Following;
use crate::value::OfferIx;
use crate::value::limits::DEFAULT_REFUSAL;

impl Cluster {
    /// Whether the call under way has passed the rules already, so that only the books can refuse
    /// it.
    #[inline]
    pub(super) fn is_following(&self) -> bool {
        self.following.is_some()
    }

    /// How long an offer is filtered if nobody says.
    pub(crate) fn default_refusal(&self) -> Duration {
        self.following
            .as_ref()
            .map_or(DEFAULT_REFUSAL, |following| following.default_refusal)
    }

    /// Rescinds the offers that a rule has picked. A follower spares those that the log does not
    /// name.
    pub(super) fn rescind_by_rule(&mut self, mut offers: Vec<OfferIx>) {
        if let Some(following) = &self.following {
            offers.retain(|&offer| following.rescinded.contains(&self.state.offers.id(offer)));
        }
        offers.into_iter().for_each(|offer| self.rescind(offer));
    }
}

#[cfg(feature = "json")]
impl Cluster {
    pub(crate) fn set_following(&mut self, following: Option<Following>) {
        self.following = following;
    }

    /// The offers that the log says were rescinded, and that are still outstanding.
    pub(super) fn left_to_rescind(&self) -> impl Iterator<Item = OfferIx> {
        let named = self
            .following
            .iter()
            .flat_map(|following| &following.rescinded);
        named.filter_map(|id| self.state.offers.slot(id.0))
    }

    /// Rescinds what the log names, and today's rules have not picked.
    pub(crate) fn catch_up_on_rescinds(&mut self) {
        for offer in Vec::from_iter(self.left_to_rescind()) {
            self.rescind(offer);
            self.unsettle();
        }
    }
}
