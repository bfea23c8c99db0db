//! The state, a page at a time.
//!
//! Each kind has an order in which whatever stays keeps its place. A cursor names a place in that
//! order and not an item, so paging can go on while items come and go.

mod cursor;
mod order;
mod selection;

use std::hash::Hasher;

use siphasher::sip::SipHasher13;

pub(crate) use cursor::{ListKind, PageCursor};
pub(crate) use selection::Selection;

use super::{AgentView, FilterView, FrameworkView, RequestView, RoleView, TaskView};
use crate::index::ClusterRef;
use crate::spec::{Offer, RequestIx};
use crate::state::{Allocations, Filter, MemberIx};
use crate::value::{AgentIx, Slot, Time};
use cursor::Bookmark;
use order::{Scan, lowest};

pub(crate) enum PageEntry<'a> {
    Agent(AgentView<'a>),
    Framework(FrameworkView<'a>),
    Role(RoleView<'a>),
    Request(RequestView<'a>),
    Offer(Offer),
    Task(TaskView<'a>),
    Filter(FilterView<'a>),
}

/// The search for one page of a list.
pub(crate) struct PageSearch<'a, 'q> {
    pub(crate) cluster: ClusterRef<'a>,
    pub(crate) selection: Selection<'a>,
    pub(crate) kind: ListKind,
    pub(crate) after: Option<&'q PageCursor>,
    pub(crate) limit: usize,
}

/// The entries, and where to go on if there are more.
pub(crate) type Page<'a> = (Vec<PageEntry<'a>>, Option<PageCursor>);

impl<'a> PageSearch<'a, '_> {
    pub(crate) fn page(&self) -> Page<'a> {
        let cluster = self.cluster;
        let state = self.cluster.state;
        let request = |slot| PageEntry::Request(RequestView { cluster, slot });
        match self.kind {
            ListKind::Agents => self.agents(),
            ListKind::Frameworks => self.frameworks(),
            ListKind::Roles => self.roles(),
            ListKind::Requests if self.selection.agent().is_none() => self.requests(request),
            // A request is tied to an agent only through its hold.
            ListKind::Requests | ListKind::Holds => self.holds(request),
            ListKind::Offers => self.allocations(&state.offers, |slot| {
                PageEntry::Offer(state.describe_offer(slot))
            }),
            ListKind::Tasks => self.allocations(&state.tasks, |slot| {
                PageEntry::Task(TaskView { cluster, slot })
            }),
            ListKind::Filters => self.filters(),
        }
    }

    fn agents(&self) -> Page<'a> {
        let cluster = self.cluster;
        let selection = &self.selection;
        let walk = Scan::new(cluster.state.agents.slots(), self.place());
        let entry = |slot| PageEntry::Agent(AgentView { cluster, slot });
        let is_wanted = |(_, agent): &(Bookmark, AgentIx)| selection.has_to_do_with_agent(*agent);
        match selection.agent() {
            Some(agent) => self.fill(walk.among(vec![agent]).filter(is_wanted), entry),
            None => self.fill(walk.by_slot().filter(is_wanted), entry),
        }
    }

    fn frameworks(&self) -> Page<'a> {
        let cluster = self.cluster;
        let walk = Scan::new(cluster.state.frameworks.slots(), self.place());
        let entry = |slot| PageEntry::Framework(FrameworkView { cluster, slot });
        match self.selection.frameworks() {
            Some(frameworks) => self.fill(walk.among(frameworks), entry),
            None => self.fill(walk.by_slot(), entry),
        }
    }

    /// Lists roles by name, since one can go and come back under another slot between two pages.
    fn roles(&self) -> Page<'a> {
        let cluster = self.cluster;
        let after = self.after.and_then(PageCursor::role);
        let named = (self.selection.roles().into_iter())
            .map(|slot| (&cluster.state.roles[slot].role, slot));
        let later = named.filter(|(role, _)| Some(*role) > after);
        let mut roles = lowest(later.collect(), self.limit + 1);
        let has_more = roles.len() > self.limit;
        roles.truncate(self.limit);
        let next = roles.last().filter(|_| has_more);
        let next = next.map(|(role, _)| PageCursor::Role((*role).clone()));
        let entry = |(_, slot)| PageEntry::Role(RoleView { cluster, slot });
        (roles.into_iter().map(entry).collect(), next)
    }

    fn requests(&self, entry: impl Fn(RequestIx) -> PageEntry<'a>) -> Page<'a> {
        let requests = &self.cluster.state.requests;
        let walk = Scan::new(requests.slots(), self.place());
        let Some(members) = self.selection.members() else {
            return self.fill(
                walk.by_slot().filter(|(_, it)| requests[*it].is_first()),
                entry,
            );
        };
        let lists = (members.iter()).map(|&it| (it.key(), requests.of_member(it).next()));
        let found = walk.by_list(lists, |request| requests.next_of_member(request));
        self.fill(
            found.filter(|(_, it)| {
                requests[*it].is_first() && self.selection.has_member(requests[*it].member)
            }),
            entry,
        )
    }

    fn holds(&self, entry: impl Fn(RequestIx) -> PageEntry<'a>) -> Page<'a> {
        let state = self.cluster.state;
        let agent = self.selection.agent().map(|agent| state.agents.id(agent));
        let holds = state.holds.iter().filter(|hold| {
            self.selection
                .has_member(state.requests[hold.request].member)
                && agent.is_none_or(|agent| hold.booking.agents().any(|it| it == agent))
        });
        let walk = Scan::new(state.requests.slots(), self.place());
        self.fill(walk.among(holds.map(|hold| hold.request).collect()), entry)
    }

    fn allocations<S: Slot, T>(
        &self,
        table: &Allocations<S, T>,
        entry: impl Fn(S) -> PageEntry<'a>,
    ) -> Page<'a> {
        let walk = Scan::new(table.slots(), self.place());
        let is_wanted = |(_, slot): &(Bookmark, S)| {
            self.selection.has_member(table[*slot].member)
                && (self.selection.agent()).is_none_or(|agent| agent == table[*slot].agent)
        };
        if let Some(agent) = self.selection.agent() {
            let list = (agent.key(), table.on_agent(agent).next());
            let found = walk.by_list([list].into_iter(), |slot| table.next_on_agent(slot));
            self.fill(found.filter(is_wanted), entry)
        } else if let Some(members) = self.selection.members() {
            let lists = (members.iter()).map(|&it| (it.key(), table.of_member(it).next()));
            let found = walk.by_list(lists, |slot| table.next_of_member(slot));
            self.fill(found.filter(is_wanted), entry)
        } else {
            self.fill(walk.by_slot(), entry)
        }
    }

    /// Lists filters by member, agent, end and resources, since a filter has no id and moves about
    /// on the wheel.
    fn filters(&self) -> Page<'a> {
        let cluster = self.cluster;
        let state = self.cluster.state;
        let after = self.place();
        let pair = |member: MemberIx, agent: AgentIx| [member.key(), agent.key()].map(u64::from);
        let first_pair = after.map_or([0; 2], |[member, agent, ..]| [member, agent]);
        let on_agent = |member, agent| {
            let [of, on] = pair(member, agent);
            let filters = state.filters.on(&state.timers, member, agent);
            let placed =
                filters.map(|(filter, end)| ([of, on, end, digest(filter)], (filter, end)));
            let mut placed = Vec::from_iter(placed.filter(|(place, _)| Some(*place) > after));
            placed.sort_unstable_by_key(|(place, _)| *place);
            placed
        };
        let of_member = |member| {
            let agents = match self.selection.agent() {
                Some(agent) => vec![agent],
                None => Vec::from_iter(state.filters.agents_of(member)),
            };
            let agents = agents
                .into_iter()
                .filter(|&it| pair(member, it) >= first_pair);
            // The first agent may have no filter left to list, and one more tells whether this page
            // is the last.
            let agents = lowest(agents.collect(), self.limit + 2);
            agents
                .into_iter()
                .flat_map(move |agent| on_agent(member, agent))
        };
        let members = state.frameworks.all_members().map(|(member, _)| member);
        let members = members
            .filter(|&it| u64::from(it.key()) >= first_pair[0] && self.selection.has_member(it));
        self.fill(members.flat_map(of_member), |(filter, end)| {
            let slot = (filter, Time::from_millis(end));
            PageEntry::Filter(FilterView { cluster, slot })
        })
    }

    fn place(&self) -> Option<Bookmark> {
        self.after.and_then(PageCursor::place)
    }

    fn fill<T>(
        &self,
        mut found: impl Iterator<Item = (Bookmark, T)>,
        entry: impl Fn(T) -> PageEntry<'a>,
    ) -> Page<'a> {
        let mut entries = Vec::new();
        let mut last = None;
        for (place, item) in found.by_ref().take(self.limit) {
            entries.push(entry(item));
            last = Some(PageCursor::Bookmark(self.kind, place));
        }
        let has_more = entries.len() == self.limit && found.next().is_some();
        (entries, last.filter(|_| has_more))
    }
}

/// A hash of the filter's resources. It is the same in every process, so a cursor survives a
/// failover.
fn digest(filter: &Filter) -> u64 {
    let mut hasher = SipHasher13::new();
    hasher.write(filter.resources.to_string().as_bytes());
    hasher.finish()
}
