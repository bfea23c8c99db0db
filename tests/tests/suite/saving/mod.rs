//! Saving and restoring. The scripts of `agreement` also do so, at random steps.

mod damage;
mod replicas;
