//! The engine's lifetime, socket, settings, log and subprocesses.

mod contract;
mod debug_log;
mod quitting;
mod scripted;
mod serving;
mod settings;
mod subprocesses;

pub(crate) use self::scripted::ScriptedEngine;
