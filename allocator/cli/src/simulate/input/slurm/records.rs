//! The `Key=value` records of `slurm.conf` and of `scontrol show nodes`.
//!
//! A record goes on over the lines after its first, as in `scontrol`'s long form. In `slurm.conf`
//! those are settings of the whole cluster, whose keys no node or partition has.

use std::collections::BTreeMap;
use std::mem;

use crate::limits::MAX_LINE_BYTES;

/// The keys that we read. Keeping only these bounds a record's size.
const KEYS: [&str; 24] = [
    "nodename",
    "partitionname",
    "nodeset",
    "nodes",
    "cpuefctv",
    "cputot",
    "cpus",
    "procs",
    "boards",
    "sockets",
    "socketsperboard",
    "corespersocket",
    "threadspercore",
    "corespeccount",
    "realmemory",
    "memspeclimit",
    "gres",
    "feature",
    "features",
    "availablefeatures",
    "partitions",
    "state",
    "downnodes",
    "frontendname",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Subject {
    Node,
    Partition,
    NodeSet,
    Other,
}

#[derive(Clone, Debug)]
pub(super) struct Record {
    pub(super) line: u64,
    pub(super) subject: Subject,
    pub(super) name: String,
    values: BTreeMap<&'static str, String>,
}

#[derive(Debug, Default)]
pub(in crate::simulate::input) struct Records {
    pub(super) list: Vec<Record>,
    /// The first line that names another file.
    pub(super) include: Option<u64>,
    /// The first line that names a node, but not at its start.
    pub(super) misplaced: Option<u64>,
    /// The lines so far that have ended in a backslash.
    unfinished: String,
}

impl Records {
    /// Returns true if the line is a comment or a setting.
    pub(in crate::simulate::input) fn take_line(&mut self, line: u64, text: &str) -> bool {
        // `scontrol` has no comments, but prints a kernel's version with its `#1`.
        let is_printed = text.to_ascii_lowercase().contains("cputot=");
        let text = if is_printed {
            text
        } else {
            text.split('#').next().unwrap_or_default()
        };
        self.unfinished.push_str(text.trim_end());
        if self.unfinished.ends_with('\\') && self.unfinished.len() < 16 * MAX_LINE_BYTES {
            self.unfinished.pop();
            return true;
        }
        let text = mem::take(&mut self.unfinished);
        let first = text.split_whitespace().next();
        if first.is_some_and(|word| word.eq_ignore_ascii_case("include")) {
            self.include.get_or_insert(line);
            return true;
        }
        for (place, word) in text.split_whitespace().enumerate() {
            let Some((key, value)) = word.split_once('=') else {
                continue;
            };
            let names_node = key.to_ascii_lowercase().ends_with("nodename");
            if names_node && (place > 0 || key.len() > "nodename".len()) {
                self.misplaced.get_or_insert(line);
            }
            let Some(key) = KEYS
                .into_iter()
                .find(|known| known.eq_ignore_ascii_case(key))
            else {
                continue;
            };
            let value = value.trim_matches('"').to_owned();
            let key = match key {
                "feature" | "availablefeatures" => "features",
                "procs" => "cpus",
                "socketsperboard" => "sockets",
                key => key,
            };
            match Subject::begun_by(key).filter(|_| place == 0) {
                Some(subject) => self.list.push(Record {
                    line,
                    subject,
                    name: value,
                    values: BTreeMap::new(),
                }),
                // Free text, such as a reason, comes last and must not replace anything.
                None => drop(
                    self.list
                        .last_mut()
                        .map(|it| it.values.entry(key).or_insert(value)),
                ),
            }
        }
        first.is_none_or(|word| word.contains('='))
    }

    pub(in crate::simulate::input) fn has_node(&self) -> bool {
        self.list
            .last()
            .is_some_and(|record| record.subject == Subject::Node)
    }
}

impl Subject {
    fn begun_by(key: &str) -> Option<Self> {
        match key {
            "nodename" => Some(Self::Node),
            "partitionname" => Some(Self::Partition),
            "nodeset" => Some(Self::NodeSet),
            "downnodes" | "frontendname" => Some(Self::Other),
            _ => None,
        }
    }
}

impl Record {
    /// The value of the first of `keys` that it has.
    pub(super) fn get(&self, keys: &[&str]) -> Option<&str> {
        let value = keys.iter().find_map(|&key| self.values.get(key))?;
        let is_none = ["", "(null)", "n/a"]
            .iter()
            .any(|word| word.eq_ignore_ascii_case(value));
        (!is_none).then_some(value)
    }

    /// Takes from a `DEFAULT` record what this one does not say.
    pub(super) fn with_defaults(mut self, defaults: Option<&Self>) -> Self {
        for (&key, value) in defaults.iter().flat_map(|it| &it.values) {
            self.values.entry(key).or_insert_with(|| value.clone());
        }
        self
    }
}
