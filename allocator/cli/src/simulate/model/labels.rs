//! Slurm's partitions, features and types of gpu: on a node as attributes, and what jobs ask of them.

use offerwheel::{Constraint, Constraints};

use crate::limits::MAX_CONSTRAINT_TESTS;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Label {
    Partition,
    Feature,
    Gpu,
}

/// A node must have one attribute of each of these lists.
#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
pub(crate) struct Labels(pub(crate) Vec<Vec<String>>);

impl Label {
    const ALL: [Self; 3] = [Self::Partition, Self::Feature, Self::Gpu];

    /// The attribute that stands for a label, such as `partition.debug`. A node can have several
    /// labels of a kind, so each is an attribute of its own.
    pub(crate) fn attribute(self, name: &str) -> String {
        format!("{}{}", self.prefix(), attribute_name(name))
    }

    pub(crate) fn is_label(attribute: &str) -> bool {
        Self::ALL
            .iter()
            .any(|kind| attribute.starts_with(kind.prefix()))
    }

    fn prefix(self) -> &'static str {
        match self {
            Self::Partition => "partition.",
            Self::Feature => "feature.",
            Self::Gpu => "gpu.",
        }
    }
}

impl Labels {
    pub(crate) fn require_any<'a>(&mut self, kind: Label, names: impl Iterator<Item = &'a str>) {
        let any = Vec::from_iter(
            names
                .filter(|name| !name.is_empty())
                .map(|name| kind.attribute(name)),
        );
        if !any.is_empty() {
            self.0.push(any);
        }
    }

    /// The labels as constraints, or `None` if they multiply out to too many tests.
    pub(crate) fn constraints(&self) -> Option<Constraints> {
        let mut groups = vec![Vec::new()];
        for any in &self.0 {
            if groups.len() * any.len() * self.0.len() > MAX_CONSTRAINT_TESTS {
                return None;
            }
            let longer = |group: &Vec<_>| {
                let tests = any.iter().map(|name| Constraint::equals(name, "yes"));
                Vec::from_iter(tests.map(|test| [&group[..], &[test]].concat()))
            };
            groups = groups.iter().flat_map(longer).collect();
        }
        Constraints::any_of(groups).ok()
    }
}

/// Attributes come from the titles of columns, so their letter case and spacing do not count.
pub(crate) fn attribute_name(title: &str) -> String {
    let words: Vec<_> = title.split_whitespace().collect();
    words.join("_").replace([':', ';'], "_").to_lowercase()
}
