//! Where each role stands in the other indexes, and which roles the metrics have yet to follow.

use super::Index;
use super::amounts::{Amounts, Column};
use super::tree::NodeIx;
use crate::spec::Quota;
use crate::state::{RoleIx, State};
use crate::store::{SideTable, Trim};
use crate::value::ValueType;

#[derive(Clone, Debug, Default)]
pub(crate) struct RoleRows {
    rows: SideTable<RoleIx, Option<RoleRow>>,
    /// The roles that have changed or gone since the metrics were last published. It is `None`
    /// while there are no metrics.
    touched: Option<Vec<RoleIx>>,
    /// The columns beyond the inline ones in which those figures changed.
    touched_columns: Vec<Column>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RoleRow {
    pub(crate) node: NodeIx,
    /// The node that groups the role's own members.
    pub(crate) group: NodeIx,
    /// How many offer filters its own members have.
    pub(crate) filters: u64,
    parent: Option<RoleIx>,
    touched: bool,
}

impl RoleRows {
    #[inline]
    pub(super) fn count_filters(&mut self, role: RoleIx, added: u64, ended: u64) {
        if let Some(Some(row)) = self.rows.get_mut(role) {
            row.filters = row.filters + added - ended;
        }
        self.touch(role);
    }

    /// Notes that figures of `role` have changed. Its ancestors need no mark, since the metrics
    /// publish them with it.
    #[inline(always)]
    pub(super) fn touch(&mut self, role: RoleIx) {
        if let Some(touched) = &mut self.touched
            && let Some(Some(row)) = self.rows.get_mut(role)
            && !std::mem::replace(&mut row.touched, true)
        {
            touched.push(role);
        }
    }

    /// As [`touch`](Self::touch), for figures that have changed by `amounts`.
    #[inline(always)]
    pub(super) fn touch_by(&mut self, role: RoleIx, amounts: &Amounts) {
        self.touch(role);
        if amounts.has_tail() && self.touched.is_some() {
            self.touch_tail(amounts);
        }
    }

    #[cold]
    fn touch_tail(&mut self, amounts: &Amounts) {
        (self.touched_columns).extend(amounts.tail().map(|(column, _)| column));
    }

    #[inline]
    pub(crate) fn touched_columns(&self) -> &[Column] {
        &self.touched_columns
    }

    /// Starts to note changes, with every role counting as changed.
    pub(crate) fn watch(&mut self) {
        self.touched.get_or_insert_default();
        for role in Vec::from_iter(self.rows.iter().map(|(role, _)| role)) {
            self.touch(role);
        }
    }

    /// Stops noting changes. None is pending, since each call publishes all of its own.
    pub(crate) fn unwatch(&mut self) {
        self.touched = None;
    }

    /// Takes the slot of a role that has changed, come or gone. `roles` is the number of live
    /// roles, which decides when to give back memory.
    #[inline]
    pub(crate) fn pop_touched(&mut self, roles: usize) -> Option<RoleIx> {
        let touched = self.touched.as_mut()?;
        let Some(role) = touched.pop() else {
            if touched.capacity() > 4 * roles {
                touched.trim();
            }
            if !self.touched_columns.is_empty() {
                self.touched_columns = Vec::new();
            }
            return None;
        };
        if let Some(Some(row)) = self.rows.get_mut(role) {
            row.touched = false;
        }
        Some(role)
    }
}

impl std::ops::Index<RoleIx> for RoleRows {
    type Output = RoleRow;

    #[inline]
    fn index(&self, role: RoleIx) -> &RoleRow {
        let row = self.rows.get(role).and_then(Option::as_ref);
        row.expect("a live role")
    }
}

impl Index {
    pub(super) fn add_role(&mut self, state: &State, role: RoleIx) {
        let name = state.roles[role].role.to_shared_str();
        let parent = state.roles[role].parent;
        let above = parent.map(|parent| self.roles[parent].node);
        let (node, group) = self.tree.add_role(above, name);
        *self.roles.rows.entry(role) = Some(RoleRow {
            node,
            group,
            filters: 0,
            parent,
            touched: false,
        });
        self.ledger.open(role, parent);
        self.roles.touch(role);
    }

    pub(super) fn remove_role(&mut self, role: RoleIx) {
        self.roles.touch(role);
        let gone = self.roles.rows.take(role).expect("a live role");
        // The metrics cannot reach the ancestors from a role that has gone.
        if let Some(parent) = gone.parent {
            self.roles.touch(parent);
        }
        self.tree.remove_role(gone.node, gone.group);
        self.ledger.close(role);
    }

    /// Follows a new quota. It keeps its names in the catalog, since it may name a resource that no
    /// agent has.
    pub(super) fn set_quota(&mut self, state: &State, role: RoleIx, old: Option<&Quota>) {
        let new = state.roles[role].quota.as_deref();
        for name in new.into_iter().flat_map(Quota::names) {
            self.catalog.keep(name, ValueType::Scalar);
        }
        let column = |name: &_| self.catalog.column(name).expect("a scalar in use");
        self.ledger.set(role, old, new, column);
        for name in old.into_iter().flat_map(Quota::names) {
            self.catalog.release(name);
        }
        self.roles.touch(role);
    }
}
