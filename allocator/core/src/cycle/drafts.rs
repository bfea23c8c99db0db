//! The offers of the cycle under way, which may still grow.

use std::num::NonZeroU32;
use std::sync::Arc;

use crate::spec::{Fill, Fills};
use crate::state::MemberIx;
use crate::store::SlotMap;
use crate::value::{AgentIx, Lot};

/// How many of an agent's drafts are linked.
const MAX_LINKED: usize = 4;

/// One draft for each agent and subscription, in the order that they were begun. They are numbered
/// from 1.
#[derive(Debug, Default)]
pub(super) struct Drafts {
    drafts: Vec<Draft>,
    /// An agent's first few drafts are linked, which is quickest. This map holds the rest.
    crowded: SlotMap<AgentIx, SlotMap<MemberIx, NonZeroU32>>,
}

#[derive(Debug)]
pub(crate) struct Draft {
    pub(crate) agent: AgentIx,
    pub(crate) member: MemberIx,
    pub(crate) lot: Lot,
    pub(crate) grants: u64,
    pub(crate) fills: Option<Arc<Fills>>,
    /// The number of the agent's draft before this one.
    previous: Option<NonZeroU32>,
}

impl Draft {
    pub(crate) fn new(agent: AgentIx, member: MemberIx) -> Self {
        Self {
            agent,
            member,
            lot: Lot::EMPTY,
            grants: 0,
            fills: None,
            previous: None,
        }
    }

    #[inline]
    pub(crate) fn fills(&self) -> &[Fill] {
        self.fills.as_deref().map_or(&[], |fills| fills)
    }
}

impl Drafts {
    pub(super) fn iter(&self) -> impl Iterator<Item = &Draft> {
        self.drafts.iter()
    }

    pub(super) fn into_vec(self) -> Vec<Draft> {
        self.drafts
    }

    /// The number of the member's draft on `agent`, and whether it is new and so has nothing in it.
    /// `last` is the agent's last linked draft.
    #[inline]
    pub(super) fn find_or_begin(
        &mut self,
        agent: AgentIx,
        member: MemberIx,
        last: &mut Option<NonZeroU32>,
    ) -> (NonZeroU32, bool) {
        let mut linked = 0;
        let mut next = *last;
        while let Some(number) = next {
            let draft = &self.drafts[index_of(number)];
            if draft.member == member {
                return (number, false);
            }
            (linked, next) = (linked + 1, draft.previous);
        }
        let new = NonZeroU32::MIN.saturating_add(self.drafts.len() as u32);
        let previous = if linked < MAX_LINKED {
            last.replace(new)
        } else {
            match *self
                .crowded
                .entry(agent)
                .or_default()
                .entry(member)
                .or_insert(new)
            {
                known if known != new => return (known, false),
                _ => None,
            }
        };
        self.drafts.push(Draft {
            previous,
            ..Draft::new(agent, member)
        });
        (new, true)
    }

    #[inline]
    pub(super) fn add(&mut self, number: NonZeroU32, lot: Lot, fill: Option<Fill>) {
        let draft = &mut self.drafts[index_of(number)];
        draft.grants += fill.as_ref().map_or(1, Fill::count);
        if draft.lot.is_empty() {
            draft.lot = lot;
        } else {
            draft.lot.add(&lot);
        }
        let Some(fill) = fill else { return };
        let fills = Arc::make_mut(draft.fills.get_or_insert_default());
        match fills.binary_search_by_key(&(fill.handle, fill.part), |known| {
            (known.handle, known.part)
        }) {
            Ok(at) => {
                fills[at].count += fill.count;
                fills[at].in_gang += fill.in_gang;
                if let Some((known, more)) = fills[at].devices.as_mut().zip(fill.devices) {
                    known.1.extend(more.1);
                }
                fills[at].shield = fills[at].shield.max(fill.shield);
            }
            Err(at) => fills.insert(at, fill),
        }
    }
}

#[inline]
fn index_of(number: NonZeroU32) -> usize {
    number.get() as usize - 1
}
