//! The slots of members and roles, which most of the tables here refer to.

use crate::value::slot_type;

slot_type! {
    /// A pair of a framework and a role that it subscribes to or holds resources in.
    MemberIx
}

slot_type!(RoleIx);
