use std::ops::{Index, IndexMut};

use crate::value::Slot;

/// A doubly linked list threaded through an arena's records, oldest first. It allocates nothing.
///
/// A record can be in several lists, so each call is told which of its links to use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct List<S> {
    first: Option<S>,
    last: Option<S>,
}

/// A record's place in one [`List`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Link<S> {
    previous: Option<S>,
    next: Option<S>,
}

impl<S: Slot> List<S> {
    #[inline]
    pub(crate) fn first(&self) -> Option<S> {
        self.first
    }

    #[inline]
    pub(crate) fn push<T>(
        &mut self,
        slot: S,
        arena: &mut impl IndexMut<S, Output = T>,
        link: impl Fn(&mut T) -> &mut Link<S>,
    ) {
        let previous = self.last.replace(slot);
        *link(&mut arena[slot]) = Link {
            previous,
            next: None,
        };
        match previous {
            Some(previous) => link(&mut arena[previous]).next = Some(slot),
            None => self.first = Some(slot),
        }
    }

    /// Closes the gap left by the record that had `gone` as its link.
    #[inline]
    pub(crate) fn unlink<T>(
        &mut self,
        gone: Link<S>,
        arena: &mut impl IndexMut<S, Output = T>,
        link: impl Fn(&mut T) -> &mut Link<S>,
    ) {
        match gone.previous {
            Some(previous) => link(&mut arena[previous]).next = gone.next,
            None => self.first = gone.next,
        }
        match gone.next {
            Some(next) => link(&mut arena[next]).previous = gone.previous,
            None => self.last = gone.previous,
        }
    }

    pub(crate) fn iter<T>(
        self,
        arena: &impl Index<S, Output = T>,
        link: impl Fn(&T) -> Link<S>,
    ) -> impl Iterator<Item = S> {
        std::iter::successors(self.first, move |&slot| link(&arena[slot]).next)
    }
}

impl<S> Link<S> {
    pub(crate) fn next(self) -> Option<S> {
        self.next
    }
}

impl<S> Default for List<S> {
    fn default() -> Self {
        Self {
            first: None,
            last: None,
        }
    }
}

impl<S> Default for Link<S> {
    fn default() -> Self {
        Self {
            previous: None,
            next: None,
        }
    }
}
