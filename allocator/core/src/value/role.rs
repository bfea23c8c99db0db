use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use super::error::{Error, Result, bail, ensure_at_most};
use super::limits::MAX_ROLE_DEPTH;
use super::text::{check_length, is_word_char, quoted};

/// A node in the tree of tenants, named by a path such as `eng/ml/train`.
///
/// `*` is an ordinary top-level role that can have no children, quota or reservations. A part of
/// a path is not empty, `.`, `..` or `*`, does not begin with `-`, and has no whitespace, control
/// characters or any of `(),;:=[]{}`.
///
/// Roles sort as their text does, so `a-b` lies between `a` and `a/b`.
///
/// ```
/// # use offerwheel::*;
/// let train: Role = "eng/ml/train".parse()?;
/// assert_eq!(train.parent(), Some("eng/ml".parse()?));
/// assert!("eng".parse::<Role>()?.contains(&train));
/// assert!("eng//ml".parse::<Role>().is_err());
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Role(Arc<str>);

impl Role {
    /// The path.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The role above, unless this one is at the top.
    pub fn parent(&self) -> Option<Role> {
        self.0
            .rsplit_once('/')
            .map(|(parent, _)| Self(parent.into()))
    }

    /// Whether `other` is this role or lies below it.
    pub fn contains(&self, other: &Role) -> bool {
        (other.0.strip_prefix(&*self.0))
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    pub(crate) fn to_shared_str(&self) -> Arc<str> {
        self.0.clone()
    }

    pub(crate) fn is_star(&self) -> bool {
        &*self.0 == "*"
    }
}

impl FromStr for Role {
    type Err = Error;

    fn from_str(path: &str) -> Result<Self> {
        check_length(path, "role")?;
        ensure_at_most(path.split('/').count(), MAX_ROLE_DEPTH, "parts in a role")?;
        if let Some(fault) = path
            .split('/')
            .find_map(fault_of_part)
            .filter(|_| path != "*")
        {
            bail!(InvalidRole, "{} is not a role: {fault}", quoted(path));
        }
        Ok(Self(path.into()))
    }
}

fn fault_of_part(part: &str) -> Option<String> {
    match part {
        "" => Some("a part is empty".into()),
        "." | ".." | "*" => Some(format!("a part may not be {part:?}")),
        _ if part.starts_with('-') => Some("a part may not begin with '-'".into()),
        _ => part
            .chars()
            .find(|&c| !is_word_char(c))
            .map(|c| format!("it contains {c:?}")),
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Debug for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn malformed_paths_are_refused() {
        for path in [
            "", "/a", "a/", "a//b", "a/..", ".", "*/a", "a/*", "-a", "a b", "a:b", "a\n",
        ] {
            assert!(path.parse::<Role>().is_err(), "{path:?}");
        }
    }

    #[test]
    fn a_role_contains_whole_parts_only() {
        let role = |path: &str| path.parse::<Role>().unwrap();
        assert!(role("eng").contains(&role("eng")));
        assert!(role("eng").contains(&role("eng/ml")));
        assert!(!role("eng").contains(&role("engine")));
        assert!(!role("*").contains(&role("eng")));
    }
}
