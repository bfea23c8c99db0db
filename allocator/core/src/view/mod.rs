//! Reading the state back. Each view borrows the allocator and copies nothing until asked.

/// Declares a view of one record, whose `Debug` form shows the named methods' results.
macro_rules! view {
    ($(#[$doc:meta])+ $name:ident($slot:ty): $($shown:ident),+) => {
        $(#[$doc])+
        #[derive(Clone, Copy)]
        pub struct $name<'a> {
            pub(crate) cluster: crate::index::ClusterRef<'a>,
            pub(crate) slot: $slot,
        }

        impl std::fmt::Debug for $name<'_> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name))$(.field(stringify!($shown), &self.$shown()))+.finish_non_exhaustive()
            }
        }
    };
}

mod agent;
mod device;
mod filter;
mod framework;
#[cfg(feature = "json")]
pub(crate) mod listing;
mod request;
mod role;
mod task;

pub use agent::AgentView;
pub use device::DeviceView;
pub use filter::FilterView;
pub use framework::FrameworkView;
pub use request::RequestView;
pub use role::RoleView;
pub use task::TaskView;
