use super::bundle::Resources;
use super::item::Resource;
use crate::value::error::{Error, ErrorKind, Result, bail};
use crate::value::role::Role;

/// A change to an agent's reservations or volumes.
///
/// Each names the resources in their reserved or volume form, whichever way it goes.
///
/// See [`Allocator::operate`](crate::Allocator::operate) for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operation {
    /// Pushes the last reservation of each item.
    Reserve(Resources),
    /// Pops the last reservation of each item.
    Unreserve(Resources),
    /// Turns reserved disk into these volumes.
    CreateVolume(Resources),
    /// Turns these volumes back into reserved disk.
    DestroyVolume(Resources),
}

impl Operation {
    /// What the operation takes, and what it gives in return.
    pub(crate) fn exchange(&self) -> Result<(Resources, Resources)> {
        let named = self.resources();
        if named.is_empty() {
            bail!(InvalidOperation, "{} names no resources", self.verb());
        }
        let bare = named
            .iter()
            .map(|item| self.strip(item))
            .collect::<Result<Vec<_>>>()?;
        let bare = Resources::from_items(bare).map_err(|cause| self.refusal(&cause.to_string()))?;
        Ok(match self {
            Self::Reserve(_) | Self::CreateVolume(_) => (bare, named.clone()),
            Self::Unreserve(_) | Self::DestroyVolume(_) => (named.clone(), bare),
        })
    }

    /// Refuses to push or pop any role but `role`.
    pub(crate) fn check_for(&self, role: &Role) -> Result<()> {
        let (Self::Reserve(named) | Self::Unreserve(named)) = self else {
            return Ok(());
        };
        match named
            .iter()
            .filter_map(Resource::owner)
            .find(|&owner| owner != role)
        {
            Some(other) => Err(self.refusal(&format!("the offer is to {role}, not to {other}"))),
            None => Ok(()),
        }
    }

    pub(crate) fn refusal(&self, why: &str) -> Error {
        let message = format!("cannot {} {}: {why}", self.verb(), self.resources());
        Error::new(ErrorKind::InvalidOperation, message)
    }

    /// `item` without the reservation or the volume that the operation is about.
    fn strip(&self, item: &Resource) -> Result<Resource> {
        match self {
            Self::Reserve(_) | Self::Unreserve(_) if item.owner().is_none() => {
                Err(self.refusal(&format!("{item} names no reservation")))
            }
            Self::Reserve(_) | Self::Unreserve(_) => {
                Ok(item.clone().retagged(|tags| drop(tags.reservations.pop())))
            }
            _ if item.volume_id().is_none() => {
                Err(self.refusal(&format!("{item} is not a volume")))
            }
            _ => Ok(item
                .clone()
                .retagged(|tags| (tags.volume, tags.shared) = (None, false))),
        }
    }

    fn resources(&self) -> &Resources {
        let (Self::Reserve(named)
        | Self::Unreserve(named)
        | Self::CreateVolume(named)
        | Self::DestroyVolume(named)) = self;
        named
    }

    fn verb(&self) -> &'static str {
        match self {
            Self::Reserve(_) => "reserve",
            Self::Unreserve(_) => "unreserve",
            Self::CreateVolume(_) => "create",
            Self::DestroyVolume(_) => "destroy",
        }
    }
}
