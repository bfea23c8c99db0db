//! What a reader who was not there needs: the command, the cluster, the settings and the warnings.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use maud::{Markup, html};

use crate::simulate::model::Cluster;
use crate::simulate::output::format;
use crate::simulate::output::results::Results;
use crate::simulate::settings::Setting;
use crate::terminal::safe;

/// How many lines of a long list are in view. The rest are folded away.
const UNFOLDED: usize = 8;

/// How many sizes of node are named.
const NODE_SIZES: usize = 100;

#[derive(Debug)]
pub(in crate::simulate) struct About {
    pub(in crate::simulate) title: String,
    /// The words of the command line, after the program's name.
    pub(in crate::simulate) arguments: Vec<String>,
    pub(in crate::simulate) warnings: Vec<String>,
}

impl About {
    pub(super) fn warnings(&self) -> Markup {
        html! {
            @if !self.warnings.is_empty() {
                h2 id="warnings" { "Warnings" }
                .alert.mild { (lines(&self.warnings)) }
            }
        }
    }

    pub(super) fn section(&self, cluster: &Cluster, results: &Results) -> Markup {
        let words = Vec::from_iter(self.arguments.iter().map(|word| shell_word(word)));
        html! {
            h2.part { "About this run" }
            dl.about {
                div { dt { "command" } dd { code { "offerwheel " (safe(&words.join(" "))) } } }
                div { dt { "version" } dd { (env!("CARGO_PKG_VERSION")) } }
                div { dt { "nodes" } dd { (lines(&node_sizes(cluster))) } }
                @for (policy, summary) in results.policies() {
                    div { dt { @if results.compared.is_empty() { "settings" } @else { (safe(policy)) } } dd { (settings(&summary.settings)) } }
                }
            }
        }
    }
}

fn settings(settings: &[Setting]) -> Markup {
    let texts = Vec::from_iter(
        settings
            .iter()
            .map(|it| format!("{} = {}", it.key, it.value)),
    );
    html! {
        @if texts.is_empty() { "Every setting is at its default." } @else { .code { (lines(&texts)) } }
    }
}

/// Counts the nodes of each size, the most common first.
fn node_sizes(cluster: &Cluster) -> Vec<String> {
    let mut counts = BTreeMap::<_, usize>::new();
    for (node, count) in cluster.distinct_nodes() {
        *counts.entry(node.resources.to_string()).or_default() += count;
    }
    let mut sizes = Vec::from_iter(counts);
    sizes.sort_by_key(|&(_, count)| Reverse(count));
    let others: usize = sizes.iter().skip(NODE_SIZES).map(|(_, count)| count).sum();
    let named = sizes.iter().take(NODE_SIZES);
    (named.map(|(size, count)| format!("{} × {size}", format::count(*count))))
        .chain((others > 0).then(|| format!("{} of other sizes", format::count(others))))
        .collect()
}

fn lines(lines: &[String]) -> Markup {
    let (shown, folded) = lines.split_at(lines.len().min(UNFOLDED));
    html! {
        @for line in shown { p { (safe(line)) } }
        @if !folded.is_empty() {
            details {
                summary { (format::count(folded.len())) " more" }
                @for line in folded { p { (safe(line)) } }
            }
        }
    }
}

/// Quotes a word if it needs that, so that the command can be pasted into a shell.
fn shell_word(word: &str) -> String {
    let is_plain = |it: char| it.is_alphanumeric() || "-_./:,=+@%".contains(it);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
