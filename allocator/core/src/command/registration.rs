//! Recognising an `add_agent` call that is sent again.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Write};
use std::hash::Hasher;

use siphasher::sip::SipHasher13;

use super::task::{ArrivingTask, NamedTask};
use crate::value::DeviceLists;
use crate::{AgentView, Attributes, Device, Key, Resources, Time};

/// All that `add_agent` says of an agent, however it was spelled.
pub(crate) struct Registration<'a> {
    pub(crate) total: &'a Resources,
    pub(crate) attributes: &'a Attributes,
    pub(crate) region: Option<&'a str>,
    pub(crate) taints: BTreeSet<&'a str>,
    pub(crate) overcommitted: bool,
    pub(crate) tasks: &'a [ArrivingTask],
    pub(crate) devices: &'a DeviceLists,
}

impl<'a> Registration<'a> {
    /// What would register the agent as it stands, with no tasks.
    pub(super) fn of(agent: &'a AgentView<'_>) -> Self {
        Self {
            total: agent.total(),
            attributes: agent.attributes(),
            region: agent.region(),
            taints: agent.taints().collect(),
            overcommitted: false,
            tasks: &[],
            devices: agent.device_lists(),
        }
    }

    /// Saved sessions hold digests, so what goes into one must never change. A new field may go in
    /// where it is set.
    pub(crate) fn digest(&self) -> Digest {
        let Self {
            total,
            attributes,
            region,
            ref taints,
            overcommitted,
            tasks,
            devices,
        } = *self;
        let mut fields = Fields::default();
        fields.add("resources", [total]);
        fields.add("attributes", [attributes]);
        fields.add("region", region);
        fields.add("taint", taints);
        fields.add("overcommitted", [overcommitted]);
        for (name, list) in devices {
            for Device {
                id,
                size,
                attributes,
                down,
            } in list
            {
                fields.add("device", [name as &dyn Display, id, size, attributes, down]);
            }
        }
        tasks.iter().for_each(|task| fields.add_task(task));
        Digest(fields.finish().to_le_bytes())
    }
}

/// Enough of a [`Registration`] to tell it from another, and the same in every build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Digest(pub(super) [u8; 8]);

/// Hashes values as text, since what `Hash` feeds a hasher may differ between builds.
#[derive(Default)]
pub(super) struct Fields(SipHasher13);

impl Fields {
    pub(super) fn finish(&self) -> u64 {
        self.0.finish()
    }

    pub(super) fn add(&mut self, name: &str, values: impl IntoIterator<Item = impl Display>) {
        for value in values {
            write!(self, "{name}={value}").expect("a hasher takes any text");
            // This byte is never in UTF-8, so it ends the field unambiguously.
            self.0.write(&[0xff]);
        }
    }

    fn add_key(&mut self, name: &str, key: Option<&Key>) {
        self.add(name, key);
        self.add("number", key.and_then(Key::as_number));
    }

    fn add_task(&mut self, arriving: &ArrivingTask) {
        let ArrivingTask {
            framework,
            role,
            started,
            task,
        } = arriving;
        let NamedTask {
            name,
            resources,
            preemptible,
            group,
            request,
            part,
            priority,
            duration,
            devices,
        } = task;
        self.add_key("task", Some(name));
        self.add("framework", [framework]);
        self.add("role", [role]);
        self.add("started", started.map(Time::as_millis));
        self.add("resources", [resources]);
        self.add("preemptible", [preemptible.unwrap_or(true)]);
        self.add_key("group", group.as_ref());
        self.add_key("request", request.as_ref());
        self.add_key("part", part.as_ref());
        self.add("priority", priority);
        self.add("devices", Some(devices).filter(|it| !it.is_empty()));
        self.add("duration", duration.map(|duration| duration.as_nanos()));
    }
}

impl Write for Fields {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.write(text.as_bytes());
        Ok(())
    }
}
