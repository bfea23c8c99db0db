//! The results as tables for a terminal. The totals come last, where a long list cannot hide them.

use std::io::{self, Write};

use comfy_table::{CellAlignment, Table, presets};

use super::format::{self, SHARE_TITLES, WAIT_TITLES};
use super::summary::Summary;
use crate::terminal::safe;

pub(in crate::simulate) fn write_text(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    if let Some(sentence) = format::left_out(summary) {
        writeln!(out, "{}\n", safe(&sentence))?;
    }
    let by_role = summary
        .by_role
        .accounts
        .list
        .iter()
        .zip(&summary.by_role.figures);
    let roles = by_role.map(|(account, figures)| {
        let name = [
            safe(&account.to_string()).into_owned(),
            format::count(figures.jobs),
        ];
        [
            &name[..],
            &format::wait_cells(&figures.waits),
            &format::share_cells(figures),
        ]
        .concat()
    });
    write_table(
        out,
        [&["role", "jobs"][..], &WAIT_TITLES, &SHARE_TITLES].concat(),
        roles,
    )?;

    if summary.sizes.len() > 1 {
        let sizes = summary.sizes.iter();
        let sizes = sizes.map(|class| {
            [
                &[format::size(class)][..],
                &format::wait_cells(&class.waits),
            ]
            .concat()
        });
        write_table(out, [&["job size"][..], &WAIT_TITLES].concat(), sizes)?;
    }
    if !summary.not_started.is_empty() {
        for sentence in format::not_started(summary) {
            writeln!(out, "{}", safe(&sentence))?;
        }
        writeln!(out)?;
    }
    for (title, figures) in format::totals(summary) {
        writeln!(out, "{title:<17}{}", safe(&figures))?;
    }
    Ok(())
}

fn write_table(
    out: &mut impl Write,
    titles: Vec<&str>,
    rows: impl Iterator<Item = Vec<String>>,
) -> io::Result<()> {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(titles)
        .add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        let is_name = index == 0;
        column.set_padding((if is_name { 0 } else { 2 }, 0));
        column.set_cell_alignment(if is_name {
            CellAlignment::Left
        } else {
            CellAlignment::Right
        });
    }
    writeln!(out, "{}\n", table.trim_fmt())
}
