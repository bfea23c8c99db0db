//! Settles cells that could be read in two ways, by looking at the rest of their file.
//!
//! `03/04/2025` is in April if `14/03/2025` stands in the same file. `65,536` MiB is a whole number
//! unless the file has decimal commas. At the first such cell, all further rows are read ahead, and
//! such cells are rewritten in a form with one meaning. Those that stay in doubt are refused later.

use std::collections::VecDeque;

use super::columns::Column;
use super::table::{Header, ReadRows, Row};
use crate::limits::MAX_JOBS;
use crate::text::number::{Numbers, could_be_grouped, split_unit};
use crate::text::source::Source;

pub(super) struct SettledRows<'a> {
    rows: &'a mut dyn ReadRows,
    dates: Vec<Column<'a>>,
    sizes: Vec<Column<'a>>,
    /// The point or comma that is taken for a thousands mark, unless the file shows it to be a
    /// decimal one.
    mark: char,
    evidence: Numbers,
    ahead: Option<VecDeque<Row>>,
}

/// A date such as `14/03/2025 09:30`.
struct Slashed<'a> {
    first: u8,
    second: u8,
    year: &'a str,
    clock: &'a str,
}

impl<'a> SettledRows<'a> {
    /// `sizes` are the columns that count MiB.
    pub(super) fn new(
        header: &Header,
        rows: &'a mut dyn ReadRows,
        dates: Vec<Column<'a>>,
        sizes: Vec<Column<'a>>,
    ) -> Self {
        Self {
            rows,
            dates,
            sizes,
            mark: if header.point_is_usual() { ',' } else { '.' },
            evidence: Numbers::default(),
            ahead: None,
        }
    }

    pub(super) fn next(&mut self, source: &mut Source<'_>) -> anyhow::Result<Option<Row>> {
        if let Some(row) = self.ahead.as_mut().and_then(VecDeque::pop_front) {
            return Ok(Some(row));
        }
        let Some(row) = self.read(source)? else {
            return Ok(None);
        };
        if self.ahead.is_some() || !row.cells.as_ref().is_ok_and(|cells| self.is_open(cells)) {
            return Ok(Some(row));
        }
        let mut ahead = VecDeque::from([row]);
        while ahead.len() <= MAX_JOBS
            && let Some(row) = self.read(source)?
        {
            ahead.push_back(row);
        }
        let mut cells = Vec::from_iter(ahead.iter_mut().filter_map(|row| row.cells.as_mut().ok()));
        self.settle_dates(&mut cells);
        self.settle_sizes(&mut cells);
        Ok(self.ahead.insert(ahead).pop_front())
    }

    fn read(&mut self, source: &mut Source<'_>) -> anyhow::Result<Option<Row>> {
        let row = self.rows.next(source)?;
        if !self.sizes.is_empty() {
            let cells = row.iter().flat_map(|row| row.cells.iter().flatten());
            for cell in cells.filter(|cell| cell.contains(self.mark)) {
                drop(self.evidence.read(split_unit(cell).0));
            }
        }
        Ok(row)
    }

    fn is_open(&self, cells: &[String]) -> bool {
        let is_date = |column: &Column<'_>| Slashed::parse(column.text(cells)).is_some();
        let is_size = |column: &Column<'_>| could_be_grouped(column.text(cells), self.mark);
        self.dates.iter().any(is_date) || self.sizes.iter().any(is_size)
    }

    fn settle_dates(&self, rows: &mut [&mut Vec<String>]) {
        let mut day_is_first = false;
        let mut day_is_second = false;
        for cells in &*rows {
            for date in self
                .dates
                .iter()
                .filter_map(|it| Slashed::parse(it.text(cells)))
            {
                day_is_first |= date.first > 12;
                day_is_second |= date.second > 12;
            }
        }
        if day_is_first == day_is_second {
            return;
        }
        rewrite(rows, &self.dates, |text| {
            let Slashed {
                first,
                second,
                year,
                clock,
            } = Slashed::parse(text)?;
            let (day, month) = if day_is_first {
                (first, second)
            } else {
                (second, first)
            };
            Some(format!("{year}/{month:02}/{day:02}{clock}"))
        });
    }

    fn settle_sizes(&self, rows: &mut [&mut Vec<String>]) {
        if !self.evidence.has_decimal_mark(self.mark) {
            rewrite(rows, &self.sizes, |text| {
                could_be_grouped(text, self.mark).then(|| text.replace(self.mark, ""))
            });
        }
    }
}

fn rewrite(
    rows: &mut [&mut Vec<String>],
    columns: &[Column<'_>],
    plain: impl Fn(&str) -> Option<String>,
) {
    for cells in rows {
        for column in columns {
            if let Some(text) = plain(column.text(cells)) {
                cells[column.index] = text;
            }
        }
    }
}

impl<'a> Slashed<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (first, rest) = text.split_once('/')?;
        let (second, rest) = rest.split_once('/')?;
        let (year, clock) = rest.split_at(rest.find(' ').unwrap_or(rest.len()));
        let first = first.parse().ok()?;
        let second = second.parse().ok()?;
        (year.len() == 4).then_some(Self {
            first,
            second,
            year,
            clock,
        })
    }
}
