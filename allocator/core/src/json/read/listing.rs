//! Asking for a page of the state.

use super::flaw::{Flaw, Read};
use super::json::{Json, Object};
use super::scalars::{name, positive, role};
use crate::ErrorKind;
use crate::command::{Command, Query};
use crate::view::listing::{ListKind, PageCursor};

/// The most items on one page of `list`. A higher `limit` is cut to this.
///
/// ```
/// # use offerwheel::*;
/// let limit = json::MAX_PAGE_ITEMS + 1;
/// let list = format!(r#"{{"call":"list","what":"agents","limit":{limit}}}"#);
/// assert!(json::Session::new().play(&list.parse()?).is_ok());
/// # Ok::<(), Error>(())
/// ```
pub const MAX_PAGE_ITEMS: usize = 10_000;

const DEFAULT_PAGE_ITEMS: u64 = 1000;

pub(super) fn list(call: Object<'_>) -> Read<Command> {
    let [what, framework, in_role, agent, limit, after] =
        call.fields(["what", "framework", "role", "agent", "limit", "after"])?;
    let kind = what.required(|json| json.one_of("list", &ListKind::BY_NAME))?;
    let limit = limit.optional(positive)?.unwrap_or(DEFAULT_PAGE_ITEMS);
    Ok(Command::List(Query {
        kind,
        framework: framework.optional(name)?,
        role: in_role.optional(role)?,
        agent: agent.optional(name)?,
        limit: limit.min(MAX_PAGE_ITEMS as u64) as usize,
        after: after.optional(|json| cursor(kind, json))?,
    }))
}

fn cursor(kind: ListKind, json: Json<'_>) -> Read<PageCursor> {
    PageCursor::parse(kind, &json.text()?).ok_or_else(|| {
        let message = r#"expected the "next" of an earlier page of this list"#;
        Flaw::new(ErrorKind::InvalidArgument, message)
    })
}
