//! Picking one page out of many rows, without sorting or describing the rest.

use std::cmp::Ordering;

use offerwheel::Time;
use serde_json::{Value, json};

use super::query::View;
use super::search::Relevance;

/// How many rows a page has.
pub(super) const ROWS: usize = 25;

/// What a row has in the column that is sorted by.
#[derive(Clone, Copy)]
pub(super) enum Rank<'a> {
    Number(f64),
    Text(&'a str),
    /// The row has no value, and comes last in either direction.
    Blank,
}

impl From<Option<Time>> for Rank<'_> {
    fn from(time: Option<Time>) -> Self {
        time.map_or(Self::Blank, |time| Self::Number(time.as_secs_f64()))
    }
}

pub(super) struct Row<'a, T> {
    pub(super) relevance: Relevance,
    pub(super) rank: Rank<'a>,
    pub(super) name: &'a str,
    pub(super) item: T,
}

impl<'a, T> Row<'a, T> {
    /// Makes a row of a table that has no search.
    pub(super) fn new(rank: Rank<'a>, name: &'a str, item: T) -> Self {
        Self {
            relevance: Relevance::Part,
            rank,
            name,
            item,
        }
    }

    /// The best fit goes first whatever the column, and names break ties.
    pub(super) fn compare(&self, other: &Self, descending: bool) -> Ordering {
        let directed = |order: Ordering| if descending { order.reverse() } else { order };
        let by_rank = || match (self.rank, other.rank) {
            (Rank::Number(own), Rank::Number(other)) => directed(own.total_cmp(&other)),
            (Rank::Text(own), Rank::Text(other)) => directed(naturally(own, other)),
            (own, other) => matches!(own, Rank::Blank).cmp(&matches!(other, Rank::Blank)),
        };
        (self.relevance.cmp(&other.relevance).then_with(by_rank))
            .then_with(|| naturally(self.name, other.name))
    }
}

/// Picks the page that `view` asks for, in one pass. Most rows cost one comparison.
pub(super) fn select<'a, T>(
    view: &View,
    rows: impl Iterator<Item = Row<'a, T>>,
    describe: impl FnMut(T) -> Option<Value>,
) -> Value {
    // The order of arrival breaks the last ties, so that no row is on two pages.
    let order = |(a, a_row): &(usize, Row<'a, T>), (b, b_row): &(usize, Row<'a, T>)| {
        a_row.compare(b_row, view.descending).then(a.cmp(b))
    };
    let wanted = view.page.max(1).saturating_mul(ROWS);
    let mut best = Vec::new();
    let mut is_cut = false;
    let mut total = 0;
    for row in rows.enumerate() {
        total += 1;
        if is_cut && order(&row, &best[wanted - 1]).is_gt() {
            continue;
        }
        best.push(row);
        if best.len() / 2 >= wanted {
            best.select_nth_unstable_by(wanted - 1, order);
            best.truncate(wanted);
            is_cut = true;
        }
    }
    let first = first_row(view, total);
    if first > 0 {
        best.select_nth_unstable_by(first, order);
    }
    let mut rest = best.split_off(first);
    if rest.len() > ROWS {
        rest.select_nth_unstable_by(ROWS, order);
        rest.truncate(ROWS);
    }
    rest.sort_unstable_by(order);
    let items = rest.into_iter().map(|(_, row)| row.item);
    page(first, total, items.filter_map(describe))
}

/// How many rows come before the page that `view` asks for.
pub(super) fn first_row(view: &View, total: usize) -> usize {
    let pages_before = view.page.saturating_sub(1);
    ROWS * pages_before.min(total.saturating_sub(1) / ROWS)
}

pub(super) fn page(first: usize, total: usize, rows: impl Iterator<Item = Value>) -> Value {
    let mut page = json!({"total": total, "page": first / ROWS + 1, "page_size": ROWS});
    page["rows"] = rows.collect();
    page
}

/// Compares names so that the numbers in them sort by value: rack 9 comes before rack 10.
pub(super) fn naturally(a: &str, b: &str) -> Ordering {
    let [a, b] = [a, b].map(str::as_bytes);
    let shared = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let digits = |rest: &[u8]| rest.iter().take_while(|it| it.is_ascii_digit()).count();
    let [a_digits, b_digits] = [&a[shared..], &b[shared..]].map(digits);
    let is_in_number = a[..shared].last().is_some_and(u8::is_ascii_digit);
    let by_length = match is_in_number || (a_digits > 0 && b_digits > 0) {
        true => a_digits.cmp(&b_digits),
        false => Ordering::Equal,
    };
    by_length.then_with(|| a.get(shared).cmp(&b.get(shared)))
}
