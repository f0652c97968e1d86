//! Parsers for the values of arguments.

use std::path::{self, PathBuf};

use clap::builder::{PathBufValueParser, PossibleValuesParser, TypedValueParser};
use jiff::civil::Date;
use smoor_api::Grouping;
use smoor_core::session::{Interface, State};

pub(crate) fn date(text: &str) -> Result<Date, &'static str> {
    text.trim()
        .parse()
        .map_err(|_| "expected a date as year-month-day, such as 2026-03-01")
}

/// Parses a folder and makes its path absolute, because the engine has its own working directory.
pub(crate) fn folder() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(path::absolute)
}

/// Parses a project's name, or a folder, whose path it makes absolute. A relative path is taken for
/// a name unless it exists or begins with `.` or `..`.
pub(crate) fn project() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|project| {
        if project.is_dir() || project.starts_with(".") || project.starts_with("..") {
            path::absolute(project)
        } else {
            Ok(project)
        }
    })
}

pub(crate) fn grouping() -> impl TypedValueParser<Value = Grouping> {
    PossibleValuesParser::new(["session", "day", "project", "model"])
        .try_map(|name| name.parse::<Grouping>())
}

pub(crate) fn interface() -> impl TypedValueParser<Value = Interface> {
    PossibleValuesParser::new(["chat", "terminal"]).try_map(|name| name.parse::<Interface>())
}

pub(crate) fn state() -> impl TypedValueParser<Value = State> {
    PossibleValuesParser::new(["live", "idle", "parked", "closed"])
        .try_map(|name| name.parse::<State>())
}
