//! What a table of the page asks for.

use offerwheel::Role;
use serde::{Deserialize, Deserializer, de};

use super::search::SearchText;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct View {
    /// Which table to show. The table of roles has its own route, which ignores this.
    #[serde(default)]
    pub(super) show: Show,
    #[serde(default)]
    pub(super) search: SearchText,
    /// Keeps only what lies in this role's subtree.
    #[serde(default, deserialize_with = "some_role")]
    pub(super) role: Option<Role>,
    /// Keeps only what has to do with this agent.
    pub(super) agent: Option<String>,
    /// The attribute by which agents are grouped. Agents are narrowed to those with this `value` of
    /// it, or if none is given, to those without it.
    pub(super) by: Option<String>,
    pub(super) value: Option<String>,
    /// The column to sort by. A table that has no such column is sorted by name.
    #[serde(default)]
    pub(super) sort: String,
    #[serde(default)]
    pub(super) descending: bool,
    /// The page, counted from 1. A number beyond the last page gives the last.
    #[serde(default)]
    pub(super) page: usize,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Show {
    #[default]
    Agents,
    Attributes,
    Bookings,
    Devices,
    Filters,
    Groups,
    Maintenance,
    Offers,
    Requests,
    Tasks,
}

impl View {
    pub(super) fn has_role(&self, role: &Role) -> bool {
        self.role.as_ref().is_none_or(|root| root.contains(role))
    }
}

pub(super) fn role<'de, D: Deserializer<'de>>(text: D) -> Result<Role, D::Error> {
    let role = String::deserialize(text)?.parse();
    role.map_err(de::Error::custom)
}

fn some_role<'de, D: Deserializer<'de>>(text: D) -> Result<Option<Role>, D::Error> {
    role(text).map(Some)
}
