//! The faults that several formats have in common.

use crate::limits::MAX_NODES;
use crate::text::fault::Fault;

pub(super) fn too_many_nodes() -> Fault {
    Fault::Fatal(format!(
        "the cluster is past the limit of {MAX_NODES} nodes"
    ))
}

pub(super) fn nameless_node() -> Fault {
    Fault::Fatal("the node has no name".into())
}

pub(super) fn no_resources() -> Fault {
    Fault::Unusable("the row has no resources".into())
}
