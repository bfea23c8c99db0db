//! Lists of gpus, choices among them, and alternatives.

use offerwheel::Resources;

use super::feature::Feature::{Alternatives, Devices};
use super::values::Author;
use crate::call::{
    AlternativeSpec, ChoiceSpec, ConstraintsSpec, DeviceSpec, RequestSpec, TestSpec,
};
use crate::items::{WHOLE, gpus};

impl Author<'_> {
    /// A list that divides the gpus of `total`, mistakes aside. Its ids are often those of no list.
    pub(super) fn device_list(&self, total: &Resources) -> Option<Vec<DeviceSpec>> {
        if !self.has(Devices) || self.dice.one_in(4) {
            return None;
        }
        let prefix = self.name(self.dice.pick(&["", "", "", "g"]));
        let mut list = Vec::new();
        let mut left = if self.dice.one_in(8) { 0 } else { gpus(total) };
        while left > 0 {
            let is_slice = left <= WHOLE && self.dice.one_in(3);
            let size = left.min(if is_slice { WHOLE / 2 } else { WHOLE });
            left -= size;
            list.push(DeviceSpec {
                id: format!("{prefix}{}", list.len()),
                size,
                attributes: self.parsed(&["island:i", "island:i", "island:j", "island:j", ""]),
                down: self.dice.one_in(8),
            });
        }
        if self.errs() {
            list.push(DeviceSpec {
                id: self.dice.pick(&["0", "9"]).to_owned(),
                size: self.dice.pick(&[0, WHOLE, 2 * WHOLE]),
                ..DeviceSpec::default()
            });
        }
        Some(list)
    }

    /// Now and then, names devices for a task, by ids that its agent is likely to have.
    pub(super) fn device_ids(&self, shape: &Resources) -> Vec<String> {
        if !self.uses(Devices, 8) {
            return Vec::new();
        }
        let first = self.dice.pick(&[0, 0, 1, 2]);
        let count = if self.errs() {
            2
        } else {
            gpus(shape).div_ceil(WHOLE)
        };
        (first..first + count).map(|id| id.to_string()).collect()
    }

    /// The request with choices of devices that go with its shapes.
    pub(super) fn choosing(&self, mut spec: RequestSpec) -> RequestSpec {
        let has_gpus = spec.parts.iter().any(|part| gpus(&part.shape) > 0);
        let mut all_have_gpus = has_gpus;
        for alternative in &mut spec.alternatives {
            let has_gpus = (alternative.shape.as_ref()).map_or(has_gpus, |shape| gpus(shape) > 0);
            alternative.devices = self.choice(has_gpus);
            all_have_gpus &= has_gpus;
        }
        for part in spec.parts.iter_mut().filter(|part| part.name.is_some()) {
            part.devices = self.choice(gpus(&part.shape) > 0);
        }
        spec.devices = self.choice(all_have_gpus);
        spec
    }

    pub(super) fn alternatives(&self, has_parts: bool) -> Vec<AlternativeSpec> {
        let count = if self.uses(Alternatives, 2) {
            self.dice.pick(&[2, 2, 2, 3, 1])
        } else {
            0
        };
        let alternative = |_| AlternativeSpec {
            shape: (if has_parts {
                self.errs()
            } else {
                !self.dice.one_in(3)
            })
            .then(|| self.shape()),
            constraints: self.constraints(),
            devices: None,
            duration: self.duration(),
        };
        (0..count).map(alternative).collect()
    }

    fn choice(&self, has_gpus: bool) -> Option<ChoiceSpec> {
        if !self.uses(Devices, 3) || !(has_gpus || self.errs()) {
            return None;
        }
        let op = self.dice.pick(&[None, Some("equals"), Some("not_equals")]);
        let test = |op| TestSpec {
            attribute: self.name("island"),
            op,
            value: self.name("i"),
        };
        Some(ChoiceSpec {
            constraints: op.map(|op| ConstraintsSpec::new(vec![vec![test(op)]])),
            same: (op.is_none() || self.dice.one_in(3)).then(|| self.name("island")),
        })
    }
}
