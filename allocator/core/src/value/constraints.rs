use std::ops::Not;
use std::sync::Arc;

use super::attributes::Attributes;
use super::error::{Result, ensure_at_most};
use super::limits::{MAX_CONSTRAINT_GROUPS, MAX_TESTS_PER_GROUP};
use super::pattern::Pattern;

/// Which agents a subscription or a request will take: those that pass every test of at least
/// one group.
///
/// ```
/// # use offerwheel::{Constraint, Constraints};
/// let near_and_healthy = Constraints::any_of([[
///     Constraint::matches("rack", "r[12]")?,
///     !Constraint::exists("degraded"),
/// ]])?;
/// assert!(near_and_healthy.admits(&"rack:r2".parse()?));
/// assert!(!near_and_healthy.admits(&"rack:r20".parse()?));
/// # Ok::<(), offerwheel::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Constraints(Option<Arc<[Vec<Constraint>]>>);

impl Constraints {
    /// Constraints from groups of tests. With no groups, or an empty one, every agent passes.
    ///
    /// # Errors
    /// If there are more groups or tests than the [`limits`](crate::limits) allow.
    pub fn any_of(
        groups: impl IntoIterator<Item = impl IntoIterator<Item = Constraint>>,
    ) -> Result<Self> {
        let mut kept = Vec::new();
        for group in groups {
            let tests: Vec<_> = group.into_iter().take(MAX_TESTS_PER_GROUP + 1).collect();
            ensure_at_most(
                tests.len(),
                MAX_TESTS_PER_GROUP,
                "tests in a constraint group",
            )?;
            kept.push(tests);
            ensure_at_most(kept.len(), MAX_CONSTRAINT_GROUPS, "constraint groups")?;
        }
        Ok(Self((!kept.is_empty()).then(|| kept.into())))
    }

    /// Whether an agent with these attributes passes.
    pub fn admits(&self, attributes: &Attributes) -> bool {
        let passes = |group: &Vec<Constraint>| group.iter().all(|test| test.admits(attributes));
        self.0
            .as_ref()
            .is_none_or(|groups| groups.iter().any(passes))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// For each group, the attributes and values that it requires by `equals`.
    pub(crate) fn required_values(
        &self,
    ) -> impl Iterator<Item = impl Iterator<Item = (&str, &str)>> {
        let groups = self.0.as_deref().unwrap_or_default();
        groups.iter().map(|group| {
            group.iter().filter_map(|test| match &test.test {
                Test::Equals(value) if !test.negated => Some((&*test.attribute, &**value)),
                _ => None,
            })
        })
    }
}

impl Constraints {
    pub(crate) fn groups(&self) -> &[Vec<Constraint>] {
        self.0.as_deref().unwrap_or_default()
    }
}

impl From<Constraint> for Constraints {
    fn from(test: Constraint) -> Self {
        Self(Some(Arc::new([vec![test]])))
    }
}

/// One test of an agent's attribute. `!test` is its opposite, which a missing attribute passes.
///
/// See [`Constraints`] for an example.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constraint {
    pub(crate) attribute: String,
    pub(crate) test: Test,
    pub(crate) negated: bool,
}

impl Constraint {
    /// The agent has the attribute.
    pub fn exists(attribute: &str) -> Self {
        Self::new(attribute, Test::Exists)
    }

    /// The attribute is `value`.
    pub fn equals(attribute: &str, value: &str) -> Self {
        Self::new(attribute, Test::Equals(value.to_owned()))
    }

    /// The whole of the attribute's value matches `pattern`, which is compiled here, once.
    /// If it would be too large with Unicode's `\w` and `\d`, they are ASCII.
    ///
    /// # Errors
    /// If the pattern is malformed, is longer than
    /// [`MAX_NAME_BYTES`](crate::limits::MAX_NAME_BYTES), or compiles to more than
    /// [`MAX_REGEX_BYTES`](crate::limits::MAX_REGEX_BYTES).
    pub fn matches(attribute: &str, pattern: &str) -> Result<Self> {
        Ok(Self::new(attribute, Test::Matches(Pattern::new(pattern)?)))
    }

    fn new(attribute: &str, test: Test) -> Self {
        Self {
            attribute: attribute.to_owned(),
            test,
            negated: false,
        }
    }

    fn admits(&self, attributes: &Attributes) -> bool {
        self.holds(attributes) != self.negated
    }

    /// Whether the test passes, ignoring negation.
    pub(crate) fn holds(&self, attributes: &Attributes) -> bool {
        attributes
            .get(&self.attribute)
            .is_some_and(|value| match &self.test {
                Test::Exists => true,
                Test::Equals(wanted) => value == wanted,
                Test::Matches(pattern) => pattern.is_match(value),
            })
    }

    /// The test without its negation, as a key to sort by.
    pub(crate) fn question(&self) -> (u8, &str, &str) {
        match &self.test {
            Test::Exists => (0, "", &self.attribute),
            Test::Equals(wanted) => (1, wanted, &self.attribute),
            Test::Matches(pattern) => (2, pattern.as_given(), &self.attribute),
        }
    }
}

impl Not for Constraint {
    type Output = Self;

    fn not(self) -> Self {
        Self {
            negated: !self.negated,
            ..self
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Test {
    Exists,
    Equals(String),
    Matches(Pattern),
}
