//! The tests that span offerwheel's crates, as one binary with a module for each topic.

mod agreement;
mod backfill;
mod conformance;
mod gangs;
mod json;
mod manual;
mod openapi;
mod reclaim_proof;
mod reclaim_rests;
mod regressions;
mod released;
mod resource_laws;
mod ring;
mod saving;
mod scenarios;
mod starvation;
mod values;

use offerwheel_tests::seeded;
