//! The gpus that a node has, and those that a job accepts.

use std::collections::BTreeSet;
use std::iter;

use offerwheel::limits::MAX_DEVICES;
use offerwheel::{
    Amount, Attributes, Constraint, Constraints, Device, DeviceChoice, Resource, Resources,
};

pub(crate) const GPUS: &str = "gpus";

/// One unit of a resource, such as a whole gpu, in thousandths.
pub(crate) const WHOLE: u64 = Amount::from_units(1).as_thousandths();

const TYPE: &str = "type";

const SHARDED: &str = "sharded";

/// The gpus of one node that are alike.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) struct GpuGroup {
    pub(crate) attributes: Attributes,
    pub(crate) count: u64,
    /// How many shards each gpu has.
    pub(crate) shards: u64,
}

impl GpuGroup {
    /// Makes a group of `count` gpus. `gpu_type` is empty if they have no type.
    pub(crate) fn new(gpu_type: &str, count: u64, shards: u64) -> offerwheel::Result<Self> {
        let mut attributes = Attributes::new();
        if !gpu_type.is_empty() {
            attributes = attributes.with(TYPE, gpu_type)?;
        }
        if shards > 0 {
            attributes = attributes.with(SHARDED, "yes")?;
        }
        Ok(Self {
            attributes,
            count,
            shards,
        })
    }

    pub(crate) fn gpu_type(&self) -> Option<&str> {
        self.attributes.get(TYPE)
    }
}

/// The gpus that a job accepts.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) struct GpuChoice {
    /// The types that it accepts. If there are none, any will do.
    pub(crate) types: BTreeSet<String>,
    pub(crate) needs_shards: bool,
}

impl GpuChoice {
    /// Whether the job accepts a gpu with these attributes.
    pub(crate) fn admits(&self, gpu: &Attributes) -> bool {
        let is_of_type = gpu.get(TYPE).is_some_and(|it| self.types.contains(it));
        (self.types.is_empty() || is_of_type) && (!self.needs_shards || gpu.get(SHARDED).is_some())
    }

    /// The same test as [`Self::admits`], in the form that a request takes.
    pub(crate) fn for_request(&self) -> DeviceChoice {
        let constraints = self.constraints().expect("`match_up` has tried it");
        DeviceChoice::new().constraints(constraints)
    }

    pub(crate) fn constraints(&self) -> offerwheel::Result<Constraints> {
        let sharded = (self.needs_shards).then(|| Constraint::equals(SHARDED, "yes"));
        if self.types.is_empty() {
            return Constraints::any_of([sharded]);
        }
        let tests = |name| iter::once(Constraint::equals(TYPE, name)).chain(sharded.clone());
        Constraints::any_of(self.types.iter().map(String::as_str).map(tests))
    }
}

/// Lists a node's devices. A list that is too long stops just past the limit, so that the allocator
/// refuses it.
pub(crate) fn devices(groups: &[GpuGroup]) -> impl Iterator<Item = Device> {
    let each = (groups.iter()).flat_map(|it| iter::repeat_n(&it.attributes, it.count as usize));
    (each.take(MAX_DEVICES + 1).enumerate())
        .map(|(id, attributes)| Device::new(id.to_string()).attributes(attributes.clone()))
}

/// The gpus among `groups` that do not pass `choice`.
pub(crate) fn refused(groups: &[GpuGroup], choice: &GpuChoice) -> Resources {
    let refused = groups.iter().filter(|it| !choice.admits(&it.attributes));
    let amount = Amount::from_units(refused.map(|it| it.count).sum());
    Resources::from_items([Resource::scalar(GPUS, amount)]).expect("the node has no fewer")
}
