//! `serve --data-dir`, as real processes on loopback.

mod backups;
mod clients;
mod damage;
mod directory;
mod faults;
mod group;
mod load;
mod members;
mod outcomes;
mod relay;
mod stored;
mod upgrade;
