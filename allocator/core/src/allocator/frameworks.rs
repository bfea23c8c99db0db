use super::facade::Allocator;
use crate::change::Cluster;
use crate::spec::{Framework, Request, TaskRef};
use crate::value::{FrameworkId, FrameworkIx, Key, Result, Role};

/// # Frameworks
impl Allocator {
    /// Adds an active framework.
    ///
    /// # Errors
    /// If its name is taken, empty or too long.
    pub fn add_framework(&mut self, framework: Framework) -> Result<FrameworkId> {
        self.change(|cluster| cluster.add_framework(framework))
    }

    /// Replaces everything about a framework but whether it is active.
    ///
    /// In a role that it drops, its offers, filters and requests end; its tasks stay and keep
    /// counting there. In a role that it unsuppresses, its filters end.
    ///
    /// # Errors
    /// If the name differs.
    pub fn update_framework(&mut self, framework: FrameworkId, update: Framework) -> Result<()> {
        self.with_framework(framework, |cluster, framework| {
            cluster.update_framework(framework, update)
        })
    }

    /// Removes a framework with its offers, filters and requests, and gives the tasks released.
    pub fn remove_framework(&mut self, framework: FrameworkId) -> Result<Vec<TaskRef>> {
        self.with_framework(framework, |cluster, framework| {
            Ok(cluster.remove_framework(framework))
        })
    }

    /// Lets a framework have offers again.
    pub fn activate_framework(&mut self, framework: FrameworkId) -> Result<()> {
        self.set_framework_active(framework, true)
    }

    /// Rescinds a framework's offers, ends its filters, and offers it no more. Its tasks and
    /// requests stay.
    pub fn deactivate_framework(&mut self, framework: FrameworkId) -> Result<()> {
        self.set_framework_active(framework, false)
    }

    /// Stops new offers to a framework in all its roles, until it is revived.
    pub fn suppress(&mut self, framework: FrameworkId) -> Result<()> {
        self.with_framework(framework, |cluster, framework| {
            cluster.suppress(framework, None)
        })
    }

    /// Like [`suppress`](Self::suppress), for these roles only.
    ///
    /// # Errors
    /// If it does not subscribe to one of them.
    pub fn suppress_roles(&mut self, framework: FrameworkId, roles: &[Role]) -> Result<()> {
        self.with_framework(framework, |cluster, framework| {
            cluster.suppress(framework, Some(roles))
        })
    }

    /// Ends all of a framework's filters, and unsuppresses it.
    ///
    /// The filters, their timers and their memory are gone when this returns.
    pub fn revive(&mut self, framework: FrameworkId) -> Result<()> {
        self.with_framework(framework, |cluster, framework| {
            cluster.revive(framework, None)
        })
    }

    /// Like [`revive`](Self::revive), for these roles only.
    ///
    /// # Errors
    /// If it does not subscribe to one of them.
    pub fn revive_roles(&mut self, framework: FrameworkId, roles: &[Role]) -> Result<()> {
        self.with_framework(framework, |cluster, framework| {
            cluster.revive(framework, Some(roles))
        })
    }

    /// Sets how many tasks of one shape a framework wants in `role`, in place of any request with
    /// the same key. Asking for more ends the subscription's filters.
    ///
    /// # Errors
    /// If the framework is not [`on_request`](Framework::on_request) or does not subscribe to the
    /// role, or if the shape is empty or reserved to a role that it cannot use.
    pub fn request(&mut self, framework: FrameworkId, role: &Role, request: Request) -> Result<()> {
        self.with_framework(framework, |cluster, framework| {
            cluster.request(cluster.state().subscription(framework, role)?, request)
        })
    }

    /// Sets a request's count to 0, if there is such a request. Its offers stay outstanding.
    ///
    /// # Errors
    /// If the framework does not subscribe to the role.
    pub fn withdraw(
        &mut self,
        framework: FrameworkId,
        role: &Role,
        request: impl Into<Key>,
    ) -> Result<()> {
        self.with_framework(framework, |cluster, framework| {
            cluster.withdraw(
                cluster.state().subscription(framework, role)?,
                &request.into(),
            );
            Ok(())
        })
    }

    fn set_framework_active(&mut self, framework: FrameworkId, active: bool) -> Result<()> {
        self.with_framework(framework, |cluster, framework| {
            cluster.set_framework_active(framework, active);
            Ok(())
        })
    }

    fn with_framework<T>(
        &mut self,
        id: FrameworkId,
        call: impl FnOnce(&mut Cluster, FrameworkIx) -> Result<T>,
    ) -> Result<T> {
        self.change(|cluster| {
            cluster
                .state()
                .frameworks
                .resolve(id)
                .and_then(|framework| call(cluster, framework))
        })
    }
}
