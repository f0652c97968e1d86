//! Reading the agents' history from disk.

mod discovery;
mod network_mounts;
mod projects;
