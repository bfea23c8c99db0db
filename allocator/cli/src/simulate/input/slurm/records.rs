//! The `Key=value` records of `slurm.conf` and of `scontrol show nodes`.
//!
//! A record goes on over the lines after its first, as in `scontrol`'s long form. In `slurm.conf`
//! those are settings of the whole cluster, whose keys no node or partition has.

use std::collections::BTreeMap;
use std::mem;

use crate::limits::MAX_LINE_BYTES;

/// The keys that we read. Keeping only these bounds a record's size.
const KEYS: [&str; 27] = [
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
    "cpuspeclist",
    "realmemory",
    "memspeclimit",
    "gres",
    "feature",
    "features",
    "availablefeatures",
    "partitions",
    "state",
    "oversubscribe",
    "shared",
    "downnodes",
    "frontendname",
];

/// `scontrol` prints these last, and without quotes.
const FREE_TEXT: [&str; 3] = ["reason", "comment", "extra"];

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
    /// The line that says that memory is not scheduled, if one does.
    pub(super) without_memory: Option<u64>,
    /// Whether the file has shown itself to be from `scontrol`.
    is_printed: bool,
    /// The lines so far that have ended in a backslash.
    unfinished: String,
}

impl Records {
    /// Returns true if the line is a comment or a setting.
    pub(in crate::simulate::input) fn take_line(&mut self, line: u64, text: &str) -> bool {
        // `scontrol` has no comments, but prints a kernel's version with its `#1`.
        let is_printed = text.to_ascii_lowercase().contains("cputot=");
        let is_printed = is_printed && !text.trim_start().starts_with('#');
        self.is_printed |= is_printed;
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
        let pairs = pairs(&text);
        for &Pair { place, key, value } in &pairs {
            let key = key.to_ascii_lowercase();
            if self.is_printed && FREE_TEXT.contains(&key.as_str()) {
                break;
            }
            if key.ends_with("nodename") && (place > 0 || key != "nodename") {
                self.misplaced.get_or_insert(line);
            }
            if key == "selecttypeparameters" && place == 0 {
                let has_memory = value.to_ascii_lowercase().contains("memory");
                self.without_memory = (!has_memory).then_some(line);
            }
            if let Some(key) = KEYS.into_iter().find(|known| *known == key) {
                self.take_pair(line, place, key, value.to_owned());
            }
        }
        first.is_none() || pairs.first().is_some_and(|pair| pair.place == 0)
    }

    fn take_pair(&mut self, line: u64, place: usize, key: &'static str, value: String) {
        let key = match key {
            "feature" | "availablefeatures" => "features",
            "procs" => "cpus",
            "shared" => "oversubscribe",
            key => key,
        };
        if let Some(subject) = Subject::begun_by(key).filter(|_| place == 0) {
            self.list.push(Record {
                line,
                subject,
                name: value,
                values: BTreeMap::new(),
            });
        } else if let Some(record) = self.list.last_mut() {
            // In `slurm.conf` the later value counts. In the output of `scontrol`, a repeated key
            // can only be part of some reason's text.
            if !(self.is_printed && record.values.contains_key(key)) {
                record.values.insert(key, value);
            }
        }
    }

    pub(in crate::simulate::input) fn has_node(&self) -> bool {
        self.list
            .last()
            .is_some_and(|record| record.subject == Subject::Node)
    }
}

struct Pair<'a> {
    /// How many words and pairs stand before it in its line.
    place: usize,
    key: &'a str,
    value: &'a str,
}

/// Finds the `key=value` pairs in a line. There may be spaces around a `=`, and inside a value that
/// has quotes.
fn pairs(text: &str) -> Vec<Pair<'_>> {
    let mut pairs = Vec::new();
    let mut rest = text.trim_start();
    for place in 0.. {
        let key_end = rest.find(|it: char| it == '=' || it.is_whitespace());
        let Some((key, after)) = key_end.map(|end| rest.split_at(end)) else {
            break;
        };
        rest = after.trim_start();
        if let Some(after) = rest.strip_prefix('=') {
            let (value, after) = split_value(after);
            pairs.push(Pair { place, key, value });
            rest = after.trim_start();
        }
    }
    pairs
}

/// Splits what follows a `=` into its value and the rest.
fn split_value(text: &str) -> (&str, &str) {
    let start = text.trim_start();
    if let Some(quoted) = start.strip_prefix('"').and_then(|it| it.split_once('"')) {
        return quoted;
    }
    let (word, rest) = start.split_at(start.find(char::is_whitespace).unwrap_or(start.len()));
    // `scontrol` prints an empty value as `AllocTRES= CurrentWatts=0`.
    let is_next_key = word.contains('=') || rest.trim_start().starts_with('=');
    if is_next_key && start.len() < text.len() {
        return ("", start);
    }
    (word.trim_matches('"'), rest)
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
