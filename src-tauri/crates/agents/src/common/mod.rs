//! Helpers that are shared between the agents, and know no vendor.

pub(crate) mod ansi;
pub(crate) mod diff;
pub(crate) mod elicitation;
pub(crate) mod files;
pub(crate) mod json;
pub(crate) mod lines;
pub(crate) mod markup;
pub(crate) mod notes;
pub(crate) mod program;
pub(crate) mod questions;
pub(crate) mod repair_report;
pub(crate) mod sandbox;
pub(crate) mod secrets;
pub(crate) mod todos;
pub(crate) mod tool_labels;
