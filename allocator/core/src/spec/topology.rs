use crate::value::limits::MAX_NAMES;
use crate::value::{Result, bail, check_name, ensure_at_most};

/// How the tasks of a request lie over domains: the agents with one value of an attribute.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Topology {
    pub(crate) within: Option<String>,
    pub(crate) near: Vec<String>,
    pub(crate) spread: Option<Spread>,
}

/// Keeps the tasks of a [request](crate::Request::spread) apart.
///
/// ```
/// # use offerwheel::*;
/// # let mut allocator = Allocator::default();
/// # let agent = allocator.add_agent(Agent::new("a1", "gpus:8".parse()?))?;
/// # let ml: Role = "ml".parse()?;
/// # let jobs = allocator.add_framework(Framework::new("jobs").role(ml.clone()).on_request(true))?;
/// // `agent` has eight gpus, and the framework `jobs` makes requests in the role `ml`.
/// for (name, rack) in [("b1", "rack:r1"), ("b2", "rack:r2")] {
///     allocator.add_agent(Agent::new(name, "cpus:8".parse()?).attributes(rack.parse()?))?;
/// }
/// let replicas = Request::new("db", "cpus:1".parse()?, 3);
/// allocator.request(jobs, &ml, replicas.spread(Spread::over("rack").at_most(1)))?;
/// allocator.allocate(Time::ZERO);
/// assert_eq!(allocator.find_request(jobs, &ml, "db").unwrap().on_offer(), 2);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Spread {
    pub(crate) attribute: String,
    pub(crate) at_most: u64,
}

impl Spread {
    /// Spreads tasks over the values of `attribute`, such as racks. An agent without it gets no
    /// task.
    pub fn over(attribute: &str) -> Self {
        Self {
            attribute: attribute.into(),
            at_most: u64::MAX,
        }
    }

    /// The most tasks for each value, those that are running included.
    pub fn at_most(self, at_most: u64) -> Self {
        Self { at_most, ..self }
    }
}

impl Topology {
    /// The attributes that an agent must have.
    pub(crate) fn required(&self) -> impl Iterator<Item = &str> {
        let spread = self.spread.as_ref().map(|spread| &spread.attribute);
        self.within.iter().chain(spread).map(String::as_str)
    }

    /// The attribute in which placement first tries to find a single domain for all tasks.
    pub(crate) fn narrowing(&self) -> Option<&str> {
        self.within
            .as_ref()
            .or(self.near.first())
            .map(String::as_str)
    }

    pub(crate) fn check(&self) -> Result<()> {
        ensure_at_most(self.near.len(), MAX_NAMES, "attributes in near")?;
        let mut attributes = self.required().chain(self.near.iter().map(String::as_str));
        attributes.try_for_each(|attribute| {
            check_name(attribute, "attribute of within, near or spread")
        })?;
        if self
            .spread
            .as_ref()
            .is_some_and(|spread| spread.at_most == 0)
        {
            bail!(
                InvalidArgument,
                "the at_most of a spread must be at least 1"
            );
        }
        Ok(())
    }
}
