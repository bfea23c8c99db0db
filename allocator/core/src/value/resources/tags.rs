use std::fmt;

use crate::value::error::{Result, bail};
use crate::value::role::Role;
use crate::value::text::{check_name, check_word, quoted};

/// One layer of a resource's stack of reservations.
///
/// See [`Allocator::operate`](crate::Allocator::operate) for an example.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reservation {
    role: Role,
    label: Option<String>,
}

impl Reservation {
    /// A reservation to `role` and its descendants.
    pub fn new(role: Role) -> Self {
        Self { role, label: None }
    }

    /// Keeps it apart from the role's other reservations.
    #[must_use]
    pub fn with_label(self, label: &str) -> Self {
        Self {
            label: Some(label.to_owned()),
            ..self
        }
    }

    /// The role that it is reserved to.
    pub fn role(&self) -> &Role {
        &self.role
    }

    /// Its label.
    pub fn label(&self) -> Option<&str> {
        self.label.as_deref()
    }
}

impl fmt::Display for Reservation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.label {
            Some(label) => write!(f, "{}={label}", self.role),
            None => write!(f, "{}", self.role),
        }
    }
}

/// Everything but its name that keeps one resource apart from another.
///
/// The derived order puts path disks before mount disks, which is the order that quota cuts in.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Tags {
    pub(super) reservations: Vec<Reservation>,
    pub(super) revocable: bool,
    pub(super) source: Option<Source>,
    pub(super) volume: Option<String>,
    pub(super) shared: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Source {
    Path(String),
    Mount(String),
}

impl Tags {
    pub(super) fn check(&self) -> Result<()> {
        self.check_reservations()?;
        if let Some(Source::Path(root) | Source::Mount(root)) = &self.source {
            check_root(root)?;
        }
        match &self.volume {
            Some(_) if self.reservations.is_empty() => {
                bail!(InvalidResources, "a volume must be reserved")
            }
            Some(id) => check_word(id, "volume id"),
            None if self.shared => bail!(InvalidResources, "only a volume can be shared"),
            None => Ok(()),
        }
    }

    fn check_reservations(&self) -> Result<()> {
        if self.revocable && !self.reservations.is_empty() {
            bail!(InvalidResources, "a revocable resource cannot be reserved");
        }
        for reservation in &self.reservations {
            if reservation.role.is_star() {
                bail!(InvalidResources, "nothing can be reserved to *");
            }
            reservation
                .label()
                .map_or(Ok(()), |label| check_word(label, "label"))?;
        }
        for pair in self.reservations.windows(2) {
            let outer = &pair[0].role;
            let inner = &pair[1].role;
            if outer == inner || !outer.contains(inner) {
                bail!(
                    InvalidResources,
                    "{inner} cannot refine a reservation to {outer}: it is not below it"
                );
            }
        }
        Ok(())
    }
}

/// Whether `c` may stand in the root of a mount or path disk.
pub(super) fn is_root_char(c: char) -> bool {
    !c.is_control() && !",;[]".contains(c)
}

fn check_root(root: &str) -> Result<()> {
    check_name(root, "disk's root")?;
    if root.trim() != root || !root.chars().all(is_root_char) {
        bail!(
            InvalidName,
            "the disk's root {} has outer spaces, a control character or one of ,;[]",
            quoted(root)
        );
    }
    Ok(())
}

impl fmt::Display for Tags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.reservations.is_empty() {
            let stack: Vec<_> = self
                .reservations
                .iter()
                .map(Reservation::to_string)
                .collect();
            write!(f, "({})", stack.join(","))?;
        }
        let tags = [
            self.source.as_ref().map(|source| match source {
                Source::Path(root) => format!("path={root}"),
                Source::Mount(root) => format!("mount={root}"),
            }),
            self.volume.as_ref().map(|id| format!("volume={id}")),
            self.shared.then(|| "shared".to_owned()),
            self.revocable.then(|| "revocable".to_owned()),
        ];
        let tags: Vec<_> = tags.into_iter().flatten().collect();
        if !tags.is_empty() {
            write!(f, "[{}]", tags.join(","))?;
        }
        Ok(())
    }
}
