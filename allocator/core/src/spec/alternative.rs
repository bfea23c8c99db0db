use std::time::Duration;

use crate::value::{Constraints, DeviceChoice, DeviceChoices, Resources, Span};

/// One way to serve a [request](crate::Request::alternatives). What it sets replaces the request's
/// own setting, and the rest is inherited.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Alternative {
    pub(crate) shape: Option<Resources>,
    pub(crate) constraints: Option<Constraints>,
    pub(crate) devices: Option<DeviceChoices>,
    pub(crate) duration: Option<Span>,
}

impl Alternative {
    /// An alternative that inherits everything from its request.
    pub fn new() -> Self {
        Self::default()
    }

    /// What one task needs. A request with parts cannot have this.
    pub fn resources(self, one_task: Resources) -> Self {
        Self {
            shape: Some(one_task),
            ..self
        }
    }

    /// See [`Request::constraints`](crate::Request::constraints).
    pub fn constraints(self, constraints: Constraints) -> Self {
        Self {
            constraints: Some(constraints),
            ..self
        }
    }

    /// See [`Request::devices`](crate::Request::devices).
    pub fn devices(self, name: &str, choice: DeviceChoice) -> Self {
        Self {
            devices: Some(self.devices.unwrap_or_default().with(name, choice)),
            ..self
        }
    }

    /// See [`Request::duration`](crate::Request::duration).
    pub fn duration(self, duration: Duration) -> Self {
        Self {
            duration: Some(duration.into()),
            ..self
        }
    }
}
