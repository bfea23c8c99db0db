//! The API's plain enums, each with numbers of its own.

use serde::{Deserialize, Serialize};

use crate::spec;

macro_rules! mirror {
    ($($name:ident { $($variant:ident),+ })+) => {$(
        #[derive(Clone, Copy, Serialize, Deserialize)]
        pub(crate) enum $name {
            $($variant,)+
        }

        impl From<spec::$name> for $name {
            fn from(value: spec::$name) -> Self {
                match value {
                    $(spec::$name::$variant => Self::$variant,)+
                }
            }
        }

        impl From<$name> for spec::$name {
            fn from(record: $name) -> Self {
                match record {
                    $($name::$variant => Self::$variant,)+
                }
            }
        }
    )+};
}

mirror! {
    AgentOrder { Shuffled, Name, Pack, Spread, LeastWaste }
    Answer { Accept, Decline }
    BackfillOrder { Fair, Shortest }
    Capability { Gpu, Revocable, Shared, Remote }
    Fairness { Drf, Hdrf }
    ReclaimReason { Guarantee, Fairness, Priority }
}

impl Capability {
    pub(crate) const ALL: [Self; 4] = [Self::Gpu, Self::Revocable, Self::Shared, Self::Remote];
}
