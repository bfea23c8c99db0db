//! Saving, restoring and recording. The scripts of `agreement` also do so, at random steps.

mod books;
mod damage;
mod outcomes;
mod replicas;
