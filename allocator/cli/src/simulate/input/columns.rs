//! Finding a table's columns by name, and reading those that hold resources.

use offerwheel::{Amount, Resource, Resources};

use super::faults::no_resources;
use super::table::{Header, is_named};
use crate::text::LineError;
use crate::text::fault::{Fault, Quoted};
use crate::text::number::Numbers;
use crate::text::resources::{parse_resources, read_amount};

/// Each resource that may have a column of its own, with that column's names.
const AMOUNTS: [(&str, &[&str]); 4] = [
    ("cpus", &["cpus", "cpu", "cpu_milli"]),
    ("mem", &["mem", "memory", "memory_mib"]),
    ("gpus", &["gpus", "gpu", "num_gpu"]),
    ("disk", &["disk"]),
];

/// The names that some public traces use. They count only if the file has none of the usual names
/// for that resource.
const RARER_NAMES: [(&str, &[&str]); 2] = [
    ("cpus", &["cpu_num"]),
    ("gpus", &["gpu_num", "gpu_capacity_num"]),
];

/// A header, and which of its columns have been asked for.
#[derive(Debug)]
pub(super) struct Columns<'a> {
    header: &'a Header,
    used: Vec<bool>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Column<'a> {
    pub(super) index: usize,
    pub(super) title: &'a str,
}

impl<'a> Columns<'a> {
    pub(super) fn new(header: &'a Header) -> Self {
        Self {
            header,
            used: header.titles.iter().map(String::is_empty).collect(),
        }
    }

    pub(super) fn optional(&mut self, names: &[&str]) -> Result<Option<Column<'a>>, Fault> {
        let found: Vec<_> = self
            .header
            .matching(names)
            .map(|index| self.column(index))
            .collect();
        match found[..] {
            [] => Ok(None),
            [column] => {
                self.used[column.index] = true;
                Ok(Some(column))
            }
            [first, second, ..] => Err(Fault::Fatal(format!(
                "the columns {} and {} mean the same; rename one",
                Quoted(first.title),
                Quoted(second.title)
            ))),
        }
    }

    pub(super) fn required(&mut self, names: &[&str]) -> Result<Column<'a>, Fault> {
        self.optional(names)?.ok_or_else(|| self.lacks(&names[..1]))
    }

    /// Names all the `wanted` columns that the header lacks.
    pub(super) fn require_all(&self, wanted: &[&str]) -> Result<(), Fault> {
        let lacking = Vec::from_iter(
            wanted
                .iter()
                .copied()
                .filter(|name| !self.header.has(&[name])),
        );
        if lacking.is_empty() {
            Ok(())
        } else {
            Err(self.lacks(&lacking))
        }
    }

    pub(super) fn lacks(&self, names: &[&str]) -> Fault {
        let names = Vec::from_iter(names.iter().map(|name| Quoted(name).to_string())).join(" or ");
        let titles = self.header.titles.join(", ");
        Fault::Fatal(format!("the header has no column {names}; it has {titles}"))
    }

    /// The columns that `role_by` names, or else those of `usual` that there are.
    pub(super) fn for_role(
        &mut self,
        role_by: Option<&str>,
        usual: &[&str],
    ) -> Result<Vec<Column<'a>>, Fault> {
        match role_by {
            Some(names) => names
                .split('/')
                .map(|name| self.required(&[name]))
                .collect(),
            None => usual
                .iter()
                .filter_map(|name| self.optional(&[name]).transpose())
                .collect(),
        }
    }

    /// The first of `names` that the header has.
    pub(super) fn preferred(&mut self, names: &[&str]) -> Result<Option<Column<'a>>, Fault> {
        match names.iter().find(|name| self.header.has(&[name])) {
            Some(name) => self.optional(&[name]),
            None => Ok(None),
        }
    }

    /// The first of `names` that the header has. Unlike [`Self::preferred`], this allows a column
    /// to come twice.
    pub(super) fn first_of(&self, names: &[&str]) -> Option<Column<'a>> {
        let index = names
            .iter()
            .find_map(|name| self.header.matching(&[name]).next())?;
        Some(self.column(index))
    }

    pub(super) fn unused(&self) -> impl Iterator<Item = Column<'a>> {
        (0..self.used.len())
            .filter(|&index| !self.used[index])
            .map(|index| self.column(index))
    }

    fn column(&self, index: usize) -> Column<'a> {
        Column {
            index,
            title: &self.header.titles[index],
        }
    }
}

impl Column<'_> {
    pub(super) fn text(self, cells: &[String]) -> &str {
        &cells[self.index]
    }

    /// The text of a cell that holds a name. It fails if a byte was not UTF-8, since two names
    /// could then become one.
    pub(super) fn exact_text(self, cells: &[String]) -> Result<&str, Fault> {
        let text = self.text(cells);
        match text.contains(char::REPLACEMENT_CHARACTER) {
            true => Err(Fault::Fatal(LineError::NotText.to_string()).in_column(self.title)),
            false => Ok(text),
        }
    }

    /// Parses this column's cell, and names the column in any fault.
    pub(super) fn read<T>(
        self,
        cells: &[String],
        parse: impl FnOnce(&str) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        parse(self.text(cells)).map_err(|fault| fault.in_column(self.title))
    }
}

/// The columns that give a job's or a node's resources.
#[derive(Debug)]
pub(super) struct ResourceColumns<'a> {
    amounts: Vec<AmountColumn<'a>>,
    text: Option<Column<'a>>,
}

#[derive(Debug)]
struct AmountColumn<'a> {
    resource: &'static str,
    column: Column<'a>,
    in_thousandths: bool,
    /// Whether an empty cell means none. Elsewhere it is more likely a value that got lost.
    may_be_empty: bool,
    /// Alibaba's `gpu_milli`: the thousandths of each gpu that a pod takes.
    part_of_each: Option<Column<'a>>,
}

impl<'a> ResourceColumns<'a> {
    pub(super) fn are_in(header: &Header) -> bool {
        let mut amounts = AMOUNTS.iter().chain(&RARER_NAMES);
        header.has(&["resources"]) || amounts.any(|(_, names)| header.has(names))
    }

    pub(super) fn find(columns: &mut Columns<'a>) -> Result<Self, Fault> {
        let is_alibaba = columns.header.has(&["cpu_milli"]);
        let mut amounts = Vec::<AmountColumn<'a>>::new();
        for (resource, names) in AMOUNTS.into_iter().chain(RARER_NAMES) {
            if amounts.iter().any(|found| found.resource == resource) {
                continue;
            }
            let Some(column) = columns.optional(names)? else {
                continue;
            };
            amounts.push(AmountColumn {
                resource,
                column,
                in_thousandths: resource == "cpus" && is_alibaba,
                may_be_empty: resource != "cpus" && !is_alibaba,
                part_of_each: match resource {
                    "gpus" => columns.optional(&["gpu_milli"])?,
                    _ => None,
                },
            });
        }
        let text = columns.optional(&["resources"])?;
        if amounts.is_empty() && text.is_none() {
            let cause = "the header has none of the columns cpus, mem, gpus, disk and resources";
            return Err(Fault::Fatal(cause.into()));
        }
        Ok(Self { amounts, text })
    }

    /// The columns that count MiB.
    pub(super) fn sizes(&self) -> Vec<Column<'a>> {
        let sizes = self
            .amounts
            .iter()
            .filter(|it| matches!(it.resource, "mem" | "disk"));
        sizes.map(|it| it.column).collect()
    }

    /// Whether a row gives a job's total of cpus and gpus, however many nodes that takes.
    pub(super) fn has_totals(&self) -> bool {
        // Philly's `num_gpu` is a job's, while a pod of Alibaba's never leaves its node.
        let is_total = |it: &AmountColumn<'_>| {
            let title = it.column.title;
            it.part_of_each.is_none()
                && ["num_gpu", "gpu_num", "cpu_num"]
                    .iter()
                    .any(|name| is_named(title, name))
        };
        self.amounts.iter().any(is_total)
    }

    pub(super) fn read(&self, cells: &[String], numbers: &mut Numbers) -> Result<Resources, Fault> {
        let given = self
            .amounts
            .iter()
            .filter(|amount| !(amount.may_be_empty && amount.column.text(cells).is_empty()));
        let items: Result<Vec<_>, _> = given.map(|amount| amount.read(cells, numbers)).collect();
        let mut resources = Resources::from_items(items?)?;
        if let Some(column) = self.text {
            let more = column.read(cells, parse_resources)?;
            if let Some(item) = more
                .iter()
                .find(|item| resources.amount(item.name()) > Amount::ZERO)
            {
                return Err(Fault::Unusable(format!("two columns give {}", item.name())));
            }
            resources = resources.checked_add(&more)?;
        }
        if resources.is_empty() {
            return Err(no_resources());
        }
        Ok(resources)
    }
}

impl AmountColumn<'_> {
    fn read(&self, cells: &[String], numbers: &mut Numbers) -> Result<Resource, Fault> {
        let mut value = self.column.read(cells, |text| match self.in_thousandths {
            true => Ok(numbers.read(text)? / 1000.0),
            false => read_amount(self.resource, text, numbers),
        })?;
        if let Some(part) = self.part_of_each.filter(|_| value > 0.0) {
            value *= part.read(cells, |text| numbers.read(text))? / 1000.0;
        }
        let amount = self.column.read(cells, |_| Ok(Amount::try_from(value)?))?;
        Ok(Resource::scalar(self.resource, amount))
    }
}
