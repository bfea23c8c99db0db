//! Changing the settings of a running cluster.

use super::Cluster;
use crate::spec::{AgentOrder, Config};
use crate::state::{History, Mix};
use crate::value::limits::MAX_NAMES;
use crate::value::{Result, Span, check_name, ensure_at_most};

impl Cluster {
    /// Brings the facts into line with `config`. The index depends on the settings all over, so the
    /// caller must rebuild it.
    pub(crate) fn configure(&mut self, config: Config) -> Result<()> {
        Self::check_config(&config)?;
        self.set_half_life(config.usage_half_life);

        let state = &mut self.state;
        if config.offer_timeout != state.config.offer_timeout {
            for offer in Vec::from_iter(state.offers.iter().map(|(offer, _)| offer)) {
                state
                    .offers
                    .set_timeout(&mut state.timers, offer, config.offer_timeout.get());
            }
        }
        for hold in state.holds.iter_mut() {
            hold.set_timeout(&mut state.timers, config.hold_timeout);
        }
        // No other order keeps the mix up to date.
        if config.agent_order != AgentOrder::LeastWaste {
            state.mix = Mix::default();
        }
        let has_other_devices = config.device_names != state.config.device_names;
        state.config = config;
        // Advice that was given under the old settings is stale.
        state.policy_edition += 1;
        if has_other_devices {
            self.follow_device_names();
        }
        Ok(())
    }

    /// Stores settings that equal those in force, so nothing has to follow. They may still turn off
    /// an offer timeout that was only unset.
    pub(crate) fn confirm_config(&mut self, config: Config) {
        debug_assert_eq!(config, self.state.config);
        self.state.config = config;
    }

    fn check_config(new: &Config) -> Result<()> {
        ensure_at_most(new.avoid_unused.len(), MAX_NAMES, "names in avoid_unused")?;
        ensure_at_most(new.device_names.len(), MAX_NAMES, "names in device_names")?;
        ensure_at_most(new.topology.len(), MAX_NAMES, "attributes in topology")?;
        (new.topology.iter()).try_for_each(|attribute| check_name(attribute, "attribute"))?;
        for name in [&new.avoid_unused, &new.fairness_exclude, &new.device_names]
            .into_iter()
            .flatten()
        {
            check_name(name.as_str(), "resource name")?;
        }
        new.region
            .iter()
            .try_for_each(|region| check_name(region, "region"))?;
        Ok(())
    }

    fn set_half_life(&mut self, new: Option<Span>) {
        let old = self.state.config.usage_half_life;
        if new == old {
            return;
        }
        let users = Vec::from_iter(self.state.past_use.histories.keys().copied());
        // The time until now has passed under the old half-life.
        if let Some(old) = old {
            for &user in &users {
                self.change_history(user, old, |history| {
                    if new.is_none() {
                        *history = History::default();
                    }
                });
            }
        }
        self.state.config.usage_half_life = new;
        self.state.past_use.next_refresh = None;
        match (old, new) {
            (_, None) => {}
            (Some(_), Some(_)) => self.refresh_past_use(),
            (None, Some(_)) => {
                let tasks = self.state.tasks.iter();
                let held =
                    Vec::from_iter(tasks.map(|(_, task)| (task.member, task.whole().clone())));
                for (member, resources) in held {
                    self.count_past_use(member, &resources, true);
                }
            }
        }
    }
}
