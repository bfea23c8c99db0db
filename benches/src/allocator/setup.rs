//! The shape of a cluster.

use offerwheel::{Config, Fairness, Quantities, Resources, Role};

/// What a [`Cluster`](super::Cluster) is built from.
#[derive(Clone, Copy, Debug)]
pub struct Setup {
    /// How many agents there are.
    pub agents: usize,
    /// How many frameworks there are.
    pub frameworks: usize,
    /// Frameworks are dealt to this many leaf roles, round robin.
    pub roles: usize,
    pub(super) tree: Tree,
    pub(super) hardware: Hardware,
    pub(super) fairness: Fairness,
    pub(super) metrics: bool,
    /// Whether further agents, beside `agents`, use reservations, constraints and maintenance.
    pub(super) special_corner: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Tree {
    /// Ten leaves under each parent.
    Grouped,
    Flat,
    /// A binary tree ten levels deep.
    Deep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Hardware {
    Uniform,
    /// As uniform, but each agent has a value of its own, as it would over a network.
    ParsedApart,
    /// Ports lie in 100 ranges, and each task takes one port.
    FragmentedPorts,
    /// No two agents have the same size.
    Distinct,
    /// Each agent has three of 4,000 further resources.
    RareDevices,
}

const AGENT_SCALARS: &str = "cpus:24;mem:98304;disk:409600";
const TASK_SCALARS: &str = "cpus:6;mem:24576;disk:102400";
pub(super) const TASKS_PER_AGENT: usize = 4;

impl Setup {
    /// Equal agents, roles in groups of ten, `drf`, and metrics on.
    pub const fn new(agents: usize, frameworks: usize, roles: usize) -> Self {
        Self {
            agents,
            frameworks,
            roles,
            tree: Tree::Grouped,
            hardware: Hardware::Uniform,
            fairness: Fairness::Drf,
            metrics: true,
            special_corner: false,
        }
    }

    pub(super) fn config(&self) -> Config {
        Config::default()
            .fairness(self.fairness)
            .min_allocatable(min_allocatable())
    }

    /// The leaf role with this number.
    pub fn role(&self, index: usize) -> Role {
        parse(&match self.tree {
            Tree::Grouped if self.roles > 1 => format!("group-{}/role-{}", index / 10, index % 10),
            Tree::Grouped | Tree::Flat => format!("role-{index}"),
            Tree::Deep => {
                let parts = (0..10).map(|level| ["left", "right"][index >> level & 1]);
                parts.collect::<Vec<_>>().join("/")
            }
        })
    }

    /// The resources of an agent, newly parsed.
    pub fn agent_resources(&self, index: usize) -> Resources {
        parse(&match self.hardware {
            Hardware::Uniform | Hardware::ParsedApart => {
                format!("{AGENT_SCALARS};ports:[31000-32000]")
            }
            Hardware::FragmentedPorts => {
                let starts = (31_000..32_000).step_by(10);
                let ranges: Vec<_> = starts.map(|at| format!("{at}-{}", at + 4)).collect();
                format!("{AGENT_SCALARS};ports:[{}]", ranges.join(","))
            }
            Hardware::Distinct => {
                let (cpus, mem, disk) = (8 + index % 57, 32_768 + 16 * index, 409_600 + index);
                format!("cpus:{cpus};mem:{mem};disk:{disk};ports:[31000-32000]")
            }
            Hardware::RareDevices => {
                let devices = [0, 1, 2].map(|n| format!("device-{}:1", (3 * index + n) % 4_000));
                format!("{AGENT_SCALARS};ports:[31000-32000];{}", devices.join(";"))
            }
        })
    }

    /// The tasks that fill an agent.
    pub(super) fn task_shapes(&self) -> [Resources; TASKS_PER_AGENT] {
        std::array::from_fn(|slot| match self.hardware {
            // From the middle of a range, which splits it.
            Hardware::FragmentedPorts => {
                parse(&format!("{TASK_SCALARS};ports:[{}]", 31_002 + 250 * slot))
            }
            _ => parse(TASK_SCALARS),
        })
    }
}

/// The minimum sizes of every workload.
pub fn min_allocatable() -> [Quantities; 2] {
    ["cpus:0.01", "mem:32"].map(parse)
}

pub(super) fn parse<T: std::str::FromStr<Err = offerwheel::Error>>(text: &str) -> T {
    text.parse().unwrap()
}
