//! The last good value of each setting. A copy is stored in the data folder, so that the values
//! also survive a restart while the settings file has a mistake.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};

use serde::{Deserialize, Serialize};
use smoor_api::Paths;
use tempfile::NamedTempFile;
use toml::{Table, Value};

use crate::settings::file::ConfigFile;
use crate::settings::schema::assemble_file;

const HEADER: &str = "# Smoor falls back to these values while config.toml has a mistake. \
                      Edit that file, not this one.\n";

/// The last valid value of each setting, by its dotted name, which applies while the settings file
/// has a mistake. A setting that is in neither collection is *unknown*. The field names are part of
/// the stored format.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub(in crate::settings) struct LastGood {
    /// The settings that the user has left at their defaults.
    unset: BTreeSet<String>,
    values: Table,
}

impl LastGood {
    /// Reads the stored copy of the last valid settings. If the copy is missing or invalid, no
    /// setting has a known last value.
    pub(in crate::settings) fn load(paths: &Paths) -> Self {
        Self::try_load(paths).unwrap_or_else(|error| {
            if error.kind() != io::ErrorKind::NotFound {
                tracing::warn!(%error, "could not read the last good settings");
            }
            Self::default()
        })
    }

    fn try_load(paths: &Paths) -> io::Result<Self> {
        let text = fs::read_to_string(paths.last_good_settings())?;
        let stored: Self = toml::from_str(&text).map_err(io::Error::other)?;
        stored.to_file().map_err(io::Error::other)?;
        Ok(stored)
    }

    /// Replaces the stored copy of the last valid settings atomically, unless it is already up to
    /// date.
    pub(in crate::settings) fn save(&self, paths: &Paths) -> io::Result<()> {
        let path = paths.last_good_settings();
        let text = HEADER.to_owned() + &toml::to_string(self).map_err(io::Error::other)?;
        if fs::read_to_string(&path).is_ok_and(|stored| stored == text) {
            return Ok(());
        }
        // `NamedTempFile` creates a file that is private to the user.
        let mut file = NamedTempFile::new_in(&paths.data)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    }

    /// Returns whether a setting's last valid value is known, or the setting is known to be at its
    /// default.
    pub(in crate::settings) fn is_known(&self, name: &str) -> bool {
        self.unset.contains(name) || self.values.contains_key(name)
    }

    /// Builds a settings file that has exactly the last valid values.
    pub(in crate::settings) fn to_file(&self) -> Result<ConfigFile, toml::de::Error> {
        let (file, _) = assemble_file(&self.values)?;
        Ok(file)
    }

    pub(super) fn value(&self, name: &str) -> Option<&Value> {
        self.values.get(name)
    }

    /// Records a setting's value, or with `None` that the setting is at its default.
    pub(super) fn set(&mut self, name: &str, value: Option<Value>) {
        if let Some(value) = value {
            self.values.insert(name.to_owned(), value);
        } else {
            self.unset.insert(name.to_owned());
        }
    }
}
