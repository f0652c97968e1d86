//! What is known of each setting, kept in the data folder so that a mistake cannot undo it at a start.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};

use serde::{Deserialize, Serialize};
use smoor_api::Paths;
use toml::{Table, Value};

use super::File;
use super::schema::file_of;

const HEADER: &str = "# Smoor falls back to these values while config.toml has a mistake. Edit that file, not this one.\n";

/// Settings by their dotted names. A setting that is in neither collection is unknown.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub(super) struct LastGood {
    /// The settings that the user has left at their defaults.
    unset: BTreeSet<String>,
    values: Table,
}

impl LastGood {
    /// Without a usable copy, every setting is unknown.
    pub(super) fn load(paths: &Paths) -> Self {
        let read = || -> io::Result<Self> {
            let stored: Self = toml::from_str(&fs::read_to_string(paths.last_good_settings())?)
                .map_err(io::Error::other)?;
            stored.file().map_err(io::Error::other)?;
            Ok(stored)
        };
        read().unwrap_or_else(|error| {
            if error.kind() != io::ErrorKind::NotFound {
                tracing::warn!(%error, "the copy of the last good settings cannot be read");
            }
            Self::default()
        })
    }

    /// Replaces the stored copy, if it differs.
    pub(super) fn save(&self, paths: &Paths) -> io::Result<()> {
        let text = HEADER.to_owned() + &toml::to_string(self).map_err(io::Error::other)?;
        if fs::read_to_string(paths.last_good_settings()).is_ok_and(|stored| stored == text) {
            return Ok(());
        }
        // A temporary file is private to the user.
        let mut file = tempfile::NamedTempFile::new_in(&paths.data)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        Ok(file.persist(paths.last_good_settings()).map(drop)?)
    }

    pub(super) fn is_known(&self, name: &str) -> bool {
        self.unset.contains(name) || self.values.contains_key(name)
    }

    pub(super) fn value(&self, name: &str) -> Option<&Value> {
        self.values.get(name)
    }

    /// `None` records that the setting is at its default.
    pub(super) fn set(&mut self, name: &str, value: Option<Value>) {
        match value {
            Some(value) => _ = self.values.insert(name.to_owned(), value),
            None => _ = self.unset.insert(name.to_owned()),
        }
    }

    pub(super) fn file(&self) -> Result<File, String> {
        file_of(&self.values).map(|(file, _)| file)
    }
}
