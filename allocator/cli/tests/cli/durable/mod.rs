//! `serve --data-dir`, as real processes on loopback.

mod backups;
mod clients;
#[cfg(debug_assertions)]
mod clock;
mod damage;
mod directory;
mod faults;
mod founding;
mod group;
mod health;
mod load;
mod members;
mod mixed;
mod outcomes;
mod relay;
mod resource_seconds;
mod stored;
mod tap;
mod tls;
mod upgrade;
