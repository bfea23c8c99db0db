//! Requests, and what agents have for them to choose by.

use offerwheel::Attributes;

use super::feature::Feature::*;
use super::values::Author;
use crate::call::{PartSpec, RequestSpec, SpreadSpec};

impl Author<'_> {
    pub(super) fn request(&self) -> RequestSpec {
        let mut spec = RequestSpec {
            never_preempts: self.uses(Sweeps, 5),
            key: self.request_key(),
            parts: self.parts(),
            constraints: self.constraints(),
            gang: self.uses(Gangs, 3),
            hold: self.dice.pick(if self.has(Holds) {
                &[None, None, Some(false), Some(true), Some(true), Some(true)]
            } else {
                &[None]
            }),
            protected: self.protects(6),
            priority: if self.has(Priorities) {
                self.priority(&[0, 0, 1, -1])
            } else {
                0
            },
            within: self.uses(Domains, 3).then(|| self.attribute()),
            near: self.near(),
            spread: self.uses(Domains, 5).then(|| SpreadSpec {
                attribute: self.attribute(),
                at_most: self.dice.one_in(2).then(|| self.at_least_one()),
            }),
            tolerates: self.taints(2),
            duration: self.duration(),
            ..RequestSpec::default()
        };
        spec.alternatives = self.alternatives(spec.has_named_parts());
        self.choosing(spec)
    }

    /// A request with the key, names and shapes of `known`, so that it keeps its place.
    pub(super) fn request_like(&self, known: &RequestSpec) -> RequestSpec {
        let parts = known.parts.iter().map(|part| PartSpec {
            shape: part.shape.clone(),
            ..self.part_named(part.name)
        });
        self.choosing(RequestSpec {
            key: known.key,
            alternatives: known.alternatives.clone(),
            parts: parts.collect(),
            ..if self.uses(Domains, 2) {
                known.clone()
            } else {
                self.request()
            }
        })
    }

    pub(super) fn request_key(&self) -> u64 {
        self.key(self.dice.below(if self.has(Crowd) { 16 } else { 3 }) as u64)
    }

    /// An agent's rack and zone. A rack mostly lies in one zone, though domains need not nest.
    pub(super) fn location(&self) -> Attributes {
        self.parsed(&[
            "rack:1;zone:z1",
            "rack:1;zone:z1",
            "rack:1;zone:z1",
            "rack:2;zone:z1",
            "rack:2;zone:z1",
            "rack:3;zone:z2",
            "rack:3;zone:z2",
            "rack:10;zone:z2",
            "rack:1;zone:z2",
            "rack:2",
            "zone:z1",
            "",
        ])
    }

    /// Taints or tolerations, one time in `odds`.
    pub(super) fn taints(&self, odds: usize) -> Vec<String> {
        self.names(
            self.uses(Taints, odds),
            &[&["t"], &["t"], &["t"], &["u"], &["u", "t", "u"]],
        )
    }

    pub(super) fn avoided(&self) -> Vec<String> {
        self.names(
            self.has(AvoidUnused),
            &[&["gpus"], &["mem"], &["mem", "gpus"], &["ports"]],
        )
    }

    /// Counts stay small, so that no search comes near the bound on its steps.
    fn parts(&self) -> Vec<PartSpec> {
        let names: &[u64] = match self.uses(Parts, 3) {
            false => return vec![self.part_named(None)],
            true if self.errs() => self.dice.pick(&[&[][..], &[0, 0]]),
            true => self
                .dice
                .pick(&[&[0, 1][..], &[0, 1], &[1, 0], &[0, 1, 2], &[0]]),
        };
        names
            .iter()
            .map(|name| self.part_named(Some(self.key(*name))))
            .collect()
    }

    fn part_named(&self, name: Option<u64>) -> PartSpec {
        let counts: &[u64] = match name {
            None if self.has(Domains) => &[1, 2, 2, 3, 3, 4, 5, 9, 0],
            None => &[1, 1, 1, 2, 2, 3, 4, 9, 0],
            Some(name) if name == self.key(2) => &[1],
            Some(_) => &[1, 1, 1, 2, 2, 3, 0],
        };
        PartSpec {
            name,
            shape: self.shape(),
            count: self.dice.pick(counts),
            min_count: self.uses(Parts, 4).then(|| match name {
                Some(_) => self.dice.pick(&[1, 2, 0]),
                None => self.at_least_one(),
            }),
            constraints: name.and_then(|_| self.constraints()),
            devices: None,
        }
    }

    fn near(&self) -> Vec<String> {
        let lists: [&[&str]; 4] = [
            &["rack", "zone"],
            &["rack", "zone"],
            &["rack"],
            &["zone", "rack"],
        ];
        self.names(self.uses(Domains, 4), &lists)
    }

    fn attribute(&self) -> String {
        let choices: &[&str] = if self.errs() {
            &[""]
        } else {
            &["rack", "rack", "zone"]
        };
        self.name(self.dice.pick(choices))
    }

    fn at_least_one(&self) -> u64 {
        if self.errs() {
            0
        } else {
            self.extreme(&[u64::MAX])
                .unwrap_or_else(|| self.dice.pick(&[1, 2, 2, 3]))
        }
    }

    /// One of `lists` if any is `wanted`.
    fn names(&self, wanted: bool, lists: &[&[&str]]) -> Vec<String> {
        let list = if wanted { self.dice.pick(lists) } else { &[] };
        list.iter().map(|name| self.name(name)).collect()
    }
}
