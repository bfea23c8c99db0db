use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

const INLINE: usize = 8;

/// A resource's name. Short ones such as `cpus` are copied and compared as one integer, with no
/// interner to keep alive.
#[derive(Clone, Eq)]
pub(crate) struct Name {
    /// The first bytes, padded with zeros.
    prefix: [u8; INLINE],
    /// The whole name, unless the prefix is all of it. `String` keeps the pointer thin.
    whole: Option<Arc<String>>,
}

impl Name {
    pub(crate) fn new(text: &str) -> Self {
        let prefix = Self::sort_prefix(text).to_be_bytes();
        let fits = text.len() <= INLINE && !text.contains('\0');
        Self {
            prefix,
            whole: (!fits).then(|| Arc::new(text.to_owned())),
        }
    }

    /// The first bytes of `text` as a number. Texts sort as these do, unless they are equal.
    pub(crate) fn sort_prefix(text: &str) -> u64 {
        let mut prefix = [0; INLINE];
        let len = text.len().min(INLINE);
        prefix[..len].copy_from_slice(&text.as_bytes()[..len]);
        u64::from_be_bytes(prefix)
    }

    /// The whole name as one number, if it is short. Only the empty name gives zero.
    #[inline]
    pub(crate) fn as_word(&self) -> Option<u64> {
        self.whole
            .is_none()
            .then_some(u64::from_ne_bytes(self.prefix))
    }

    pub(crate) fn as_str(&self) -> &str {
        match &self.whole {
            Some(whole) => whole,
            None => str::from_utf8(&self.prefix)
                .expect("copied whole")
                .trim_end_matches('\0'),
        }
    }
}

impl Name {
    /// This is kept out of line, so that comparing short names is small enough to inline
    /// everywhere.
    #[cold]
    fn cmp_whole(&self, other: &Self) -> Ordering {
        self.whole.cmp(&other.whole)
    }

    #[inline]
    fn both_short(&self, other: &Self) -> bool {
        self.whole.is_none() && other.whole.is_none()
    }
}

impl PartialEq for Name {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.prefix == other.prefix && (self.both_short(other) || self.cmp_whole(other).is_eq())
    }
}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.prefix, &self.whole).hash(state);
    }
}

/// Names sort bytewise, like their text.
impl Ord for Name {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match u64::from_be_bytes(self.prefix).cmp(&u64::from_be_bytes(other.prefix)) {
            Ordering::Equal if !self.both_short(other) => self.cmp_whole(other),
            order => order,
        }
    }
}

impl PartialOrd for Name {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_sort_and_read_like_their_text() {
        let texts = [
            "",
            "a",
            "a\0",
            "abcdefgh",
            "abcdefgha",
            "abcdefgé",
            "b",
            "é",
        ];
        for a in texts {
            assert_eq!(Name::new(a).as_str(), a);
            for b in texts {
                assert_eq!(Name::new(a).cmp(&Name::new(b)), a.cmp(b), "{a:?} and {b:?}");
            }
        }
    }
}
