//! One run: its features and settings, its steps, and the steps that clear up after it.

use std::collections::{BTreeMap, BTreeSet};
use std::slice::Chunks;
use std::time::Duration;

use offerwheel::{Advice, AgentOrder, Allocator, Role, Time};

use super::dice::Dice;
use super::feature::Feature;
use super::names::{RESIDENT_AGENT, RESIDENT_FRAMEWORK, RESIDENT_ROLE};
use super::profile::Profile;
use super::steps::next_step;
use super::values::Author;
use super::view::View;
use crate::call::{
    AgentSpec, Call, FrameworkSpec, Member, RequestSpec, Settings, SubscriptionSpec,
};
use crate::driver::Step;
use crate::task_keys::task_number;

/// How many bytes decide one step. The features and settings take as many.
pub const BYTES_PER_STEP: usize = 64;

/// Past use keeps a role alive until it has faded, which takes 70 half-lives at most.
const LULL: Duration = Duration::from_secs(24 * 3600);

/// Makes up steps from bytes, in view of the allocator on which they are taken.
#[derive(Debug)]
pub struct Generator<'a> {
    profile: Profile,
    features: Vec<Feature>,
    settings: Settings,
    round: u64,
    chunks: Chunks<'a, u8>,
    steps_made: u64,
    memory: Memory,
}

/// What the generator knows of its earlier steps that the allocator does not show.
#[derive(Debug, Default)]
pub(super) struct Memory {
    pub(super) clock: Time,
    /// The keys of all tasks so far, ended or not.
    pub(super) tasks: BTreeSet<u64>,
    /// The waiting requests, as they were last made.
    pub(super) requests: BTreeMap<(Member, u64), RequestSpec>,
    pub(super) advice: Vec<Advice>,
}

impl<'a> Generator<'a> {
    /// A run in that kind of world.
    pub fn new(profile: &Profile, bytes: &'a [u8]) -> Self {
        Self::with(profile, &[], bytes, 0)
    }

    /// A run in any small world, which may go to extremes that the model cannot follow.
    ///
    /// Each `round` above 0 has names of its own, but for one agent, one framework and one role.
    /// Those [`residents`](Self::residents) are never removed.
    pub fn any(bytes: &'a [u8], round: u64) -> Self {
        let (head, rest) = bytes.split_at(bytes.len().min(3));
        let dice = Dice::new(head);
        let profile = match dice.one_in(2) {
            true => dice.pick(&[
                Profile::EVERYTHING,
                Profile::TIME,
                Profile::RECLAIM_JOBS,
                Profile::ALTERNATIVES,
                Profile::SHARING,
            ]),
            false => dice.pick(Profile::SMALL),
        };
        let extremes = dice.one_in(4).then_some(Feature::Extremes);
        Self::with(&profile, extremes.as_slice(), rest, round)
    }

    /// The steps that add the agent and the framework that stay from round to round.
    pub fn residents() -> [Step; 2] {
        let agent = AgentSpec {
            name: RESIDENT_AGENT.to_owned(),
            ..AgentSpec::default()
        };
        [Call::AddAgent(agent), Call::AddFramework(blank_framework())].map(Step::Call)
    }

    /// The settings that the run begins with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The steps that come before the run on an allocator that has other settings, or on which an
    /// earlier round has been cleared.
    pub fn opening(&mut self, allocator: &Allocator) -> Vec<Step> {
        self.memory.clock = allocator.now();
        let mut calls = vec![Call::Configure(self.settings.clone())];
        if self.round > 0 {
            let author = self.next_author().expect("the bytes of a step");
            calls.push(Call::UpdateFramework(
                author.framework(RESIDENT_FRAMEWORK.to_owned()),
            ));
            calls.push(Call::ActivateFramework(RESIDENT_FRAMEWORK.to_owned()));
            calls.push(Call::UpdateAgent {
                agent: RESIDENT_AGENT.to_owned(),
                resources: Some(author.total()),
                attributes: Some(author.attributes()),
                taints: None,
                devices: None,
            });
        }
        let calls = calls.into_iter().map(Step::Call);
        [Step::Clock(self.memory.clock)]
            .into_iter()
            .chain(calls)
            .collect()
    }

    /// The next step, until the bytes run out. `allocator` must have taken the ones before.
    pub fn next(&mut self, allocator: &Allocator) -> Option<Step> {
        let view = View(allocator);
        let mut memory = std::mem::take(&mut self.memory);
        memory
            .tasks
            .extend(allocator.tasks().map(|task| task_number(&task)));
        memory
            .requests
            .retain(|(member, key), _| view.has_request(member, *key));
        let step = self
            .next_author()
            .map(|author| next_step(&author, view, &memory));
        match &step {
            Some(Step::Clock(time)) => memory.clock = *time,
            Some(Step::Reclaim) => memory.advice = allocator.reclaim(memory.clock),
            Some(Step::Call(Call::Request(member, spec))) => {
                memory
                    .requests
                    .insert((member.clone(), spec.key), spec.clone());
            }
            _ => {}
        }
        self.memory = memory;
        step
    }

    /// The steps that take back all that the run has brought. Some of them may fail.
    ///
    /// After round 0 nothing is left. After a later one the residents are, with nothing of its own.
    pub fn clearing(&self, allocator: &Allocator) -> Vec<Step> {
        let leaves = |name: &String| {
            self.round == 0 || ![RESIDENT_AGENT, RESIDENT_FRAMEWORK].contains(&name.as_str())
        };
        let agents = allocator.agents().map(|it| it.name().to_owned());
        let frameworks = allocator.frameworks().map(|it| it.name().to_owned());
        let mut calls = Vec::from_iter(agents.filter(leaves).map(Call::RemoveAgent));
        calls.extend(frameworks.filter(leaves).map(Call::RemoveFramework));
        if self.settings.seed.is_multiple_of(2) {
            calls.reverse();
        }
        if self.round > 0 {
            calls.extend(
                allocator
                    .tasks()
                    .map(|task| Call::Release(task_number(&task))),
            );
            // A list of devices can be taken away only while its name has devices.
            calls.push(Call::Configure(Settings {
                has_devices: true,
                // This forgets the mix of tasks, whose bound has a leak check of its own.
                agent_order: AgentOrder::Name,
                ..self.settings.clone()
            }));
            calls.extend(blank_residents());
        }
        calls.push(Call::SetPolicy {
            weights: Vec::new(),
            quotas: Vec::new(),
            tiers: Vec::new(),
        });
        calls.push(Call::SetPool(Default::default()));
        calls.push(Call::Recover {
            expected: 0,
            fraction: 1.0,
            timeout: Duration::ZERO,
        });
        let later = self.memory.clock.max(allocator.now()) + LULL;
        let last = [Step::Clock(later), Step::Call(Call::Allocate)];
        calls.into_iter().map(Step::Call).chain(last).collect()
    }

    fn with(profile: &Profile, more: &[Feature], bytes: &'a [u8], round: u64) -> Self {
        let mut chunks = bytes.chunks(BYTES_PER_STEP);
        let dice = Dice::new(chunks.next().unwrap_or_default());
        let mut generator = Self {
            profile: *profile,
            features: [&profile.draw(&dice), more].concat(),
            settings: Settings::default(),
            round,
            chunks,
            steps_made: 0,
            memory: Memory::default(),
        };
        generator.settings = generator.author(dice).settings();
        generator
    }

    fn next_author(&mut self) -> Option<Author<'_>> {
        let dice = Dice::new(self.chunks.next()?);
        self.steps_made += 1;
        Some(self.author(dice))
    }

    fn author<'b>(&'b self, dice: Dice<'b>) -> Author<'b> {
        Author {
            dice,
            features: &self.features,
            agents: self.profile.agents,
            frameworks: self.profile.frameworks,
            step: self.steps_made,
            round: self.round,
        }
    }
}

fn blank_residents() -> [Call; 6] {
    let agent = || RESIDENT_AGENT.to_owned();
    let framework = || RESIDENT_FRAMEWORK.to_owned();
    [
        Call::UpdateFramework(blank_framework()),
        Call::Revive(framework(), None),
        Call::DeactivateFramework(framework()),
        Call::ClearMaintenance(agent()),
        Call::ActivateAgent(agent()),
        Call::UpdateAgent {
            agent: agent(),
            resources: Some(Default::default()),
            attributes: Some(Default::default()),
            taints: Some(Vec::new()),
            devices: Some(Vec::new()),
        },
    ]
}

fn blank_framework() -> FrameworkSpec {
    let role: Role = RESIDENT_ROLE.parse().expect("a role");
    FrameworkSpec {
        name: RESIDENT_FRAMEWORK.to_owned(),
        roles: vec![SubscriptionSpec::from(role)],
        ..FrameworkSpec::default()
    }
}
