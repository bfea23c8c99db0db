//! What can be listed, and where a page has ended.

use std::fmt;

use crate::value::Role;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ListKind {
    Agents,
    Frameworks,
    Roles,
    Requests,
    Holds,
    Offers,
    Tasks,
    Filters,
}

/// A position in a list's order. Each order gives the four numbers its own meaning.
pub(super) type Bookmark = [u64; 4];

#[derive(Clone, Debug)]
pub(crate) enum PageCursor {
    Bookmark(ListKind, Bookmark),
    Role(Role),
}

impl ListKind {
    pub(crate) const BY_NAME: [(&str, Self); 8] = [
        ("agents", Self::Agents),
        ("frameworks", Self::Frameworks),
        ("roles", Self::Roles),
        ("requests", Self::Requests),
        ("holds", Self::Holds),
        ("offers", Self::Offers),
        ("tasks", Self::Tasks),
        ("filters", Self::Filters),
    ];

    fn name(self) -> &'static str {
        Self::BY_NAME[self as usize].0
    }
}

impl PageCursor {
    /// Reads a cursor. Returns `None` unless a page of this kind could have ended with `text`.
    pub(crate) fn parse(kind: ListKind, text: &str) -> Option<Self> {
        let rest = text.strip_prefix(kind.name())?.strip_prefix('.')?;
        if kind == ListKind::Roles {
            return rest.parse().ok().map(Self::Role);
        }
        let numbers = rest.splitn(4, '.').map(|number| number.parse().ok());
        let numbers: Vec<u64> = numbers.collect::<Option<_>>()?;
        Some(Self::Bookmark(kind, numbers.try_into().ok()?))
    }

    pub(super) fn place(&self) -> Option<Bookmark> {
        match self {
            Self::Bookmark(_, place) => Some(*place),
            Self::Role(_) => None,
        }
    }

    pub(super) fn role(&self) -> Option<&Role> {
        match self {
            Self::Bookmark(..) => None,
            Self::Role(role) => Some(role),
        }
    }
}

impl fmt::Display for PageCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bookmark(kind, [a, b, c, d]) => write!(f, "{}.{a}.{b}.{c}.{d}", kind.name()),
            Self::Role(role) => write!(f, "{}.{role}", ListKind::Roles.name()),
        }
    }
}
