//! The report's tables, which `sort.js` makes sortable.

use maud::{Markup, Render, html};

use crate::simulate::output::cell::Cell;
use crate::terminal::safe;

/// A table whose rows are each named by their first cell.
pub(super) fn of_cells(
    label: &str,
    titles: &[&str],
    rows: impl IntoIterator<Item = Vec<Cell>>,
) -> Markup {
    let rows = html! {
        @for row in rows {
            tr { th scope="row" { (safe(&row[0].text)) } @for cell in &row[1..] { (cell) } }
        }
    };
    frame(label, self::titles(titles), rows)
}

/// A table that is too large scrolls within its frame, which takes the focus so that keys can
/// scroll it.
pub(super) fn frame(label: &str, titles: Markup, rows: Markup) -> Markup {
    html! {
        .scrolls role="region" aria-label=(safe(label)) tabindex="0" {
            table { thead { tr { (titles) } } tbody { (rows) } }
        }
    }
}

/// The titles of columns that sort.
pub(super) fn titles(titles: &[&str]) -> Markup {
    html! { @for title in titles { th.sorts scope="col" { (safe(title)) } } }
}

impl Render for Cell {
    fn render(&self) -> Markup {
        html! {
            @if let Some(key) = self.key {
                // A line may break after an arrow, but not inside a figure.
                td data-key=(key) {
                    @for (place, figure) in self.text.split(" → ").enumerate() {
                        @if place > 0 { " → " }
                        span { (safe(figure)) }
                    }
                }
            } @else {
                td.words { (safe(&self.text)) }
            }
        }
    }
}
