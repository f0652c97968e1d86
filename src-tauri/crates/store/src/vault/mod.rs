//! Compressed copies of the agents' files, at `<agent>/<name>.zst`. Each describes itself, so the
//! vault outlives the loss of the database. What goes in and what is dropped is decided elsewhere.

mod copy;

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use smoor_core::SessionId;
use smoor_system::files::{create_private_folder, private_options, sync_folder_of};
use walkdir::WalkDir;

pub use self::copy::{VaultCopy, VaultLabel};

use crate::FilePosition;

/// The vault's folder and a list of its copies. No lock is held while a copy is written, so the caller
/// must see to it that only one thread at a time writes the copies of one session.
#[derive(Debug)]
pub struct Vault {
    folder: PathBuf,
    catalog: Mutex<Catalog>,
}

#[derive(Debug, Default)]
struct Catalog {
    sessions: BTreeMap<SessionId, Vec<VaultCopy>>,
    /// Files that have no label, or that cannot be read. They are left as they are.
    strays: Vec<PathBuf>,
    bytes: u64,
}

impl Vault {
    pub fn open(folder: PathBuf) -> Self {
        let mut catalog = Catalog::default();
        for entry in WalkDir::new(&folder)
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file())
        {
            match VaultCopy::find(entry.path().to_owned()) {
                // A first copy that was cut off. Its original is copied again.
                _ if entry.path().extension().is_some_and(|it| it == "part") => {
                    drop(fs::remove_file(entry.path()))
                }
                Ok(Some(spare)) => catalog.enter(spare),
                Ok(None) | Err(_) => catalog.strays.push(entry.into_path()),
            }
        }
        Self {
            folder,
            catalog: catalog.into(),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn bytes(&self) -> u64 {
        self.catalog().bytes
    }

    pub fn unlabeled_files(&self) -> Vec<PathBuf> {
        self.catalog().strays.clone()
    }

    /// With no label to go by, those that have the session's id in their path.
    pub fn unlabeled_files_of(&self, session: &SessionId) -> Vec<PathBuf> {
        let is_named = |place: &Path| place.to_string_lossy().contains(session.as_str());
        self.unlabeled_files()
            .into_iter()
            .filter(|stray| stray.strip_prefix(&self.folder).is_ok_and(is_named))
            .collect()
    }

    pub fn remove_unlabeled_files_of(&self, session: &SessionId) -> io::Result<()> {
        for stray in self.unlabeled_files_of(session) {
            remove_if_present(&stray)?;
            self.catalog().strays.retain(|other| *other != stray);
        }
        Ok(())
    }

    pub fn sessions(&self) -> Vec<SessionId> {
        self.catalog().sessions.keys().cloned().collect()
    }

    /// Calls `summarize` with the copies of each session. It must be quick, and must not use the vault.
    pub fn summarize<T>(
        &self,
        summarize: impl Fn(&SessionId, &[VaultCopy]) -> Option<T>,
    ) -> Vec<T> {
        self.catalog()
            .sessions
            .iter()
            .filter_map(|(id, spares)| summarize(id, spares))
            .collect()
    }

    /// A session's copies. The one that was written to last comes first.
    pub fn copies(&self, session: &SessionId) -> Vec<VaultCopy> {
        self.catalog()
            .sessions
            .get(session)
            .cloned()
            .unwrap_or_default()
    }

    /// The copies of one of a session's files. The one that was written to last comes first.
    pub fn copies_of_file(&self, session: &SessionId, name: &str) -> Vec<VaultCopy> {
        let catalog = self.catalog();
        catalog
            .sessions
            .get(session)
            .into_iter()
            .flatten()
            .filter(|spare| spare.label.name == name)
            .cloned()
            .collect()
    }

    /// Makes a new copy, beside any others of that name. Returns the bytes that it took.
    pub fn add(&self, text: &mut dyn Read, label: VaultLabel) -> io::Result<u64> {
        let named = |ending: String| {
            self.folder
                .join(label.agent.as_str())
                .join(format!("{}{ending}", label.name))
        };
        let numbered = (2..).map(|number| named(format!(".{number}.zst")));
        let file = [named(".zst".to_owned())]
            .into_iter()
            .chain(numbered)
            .find(|file| !file.exists())
            .unwrap_or_default();
        let part = named(".part".to_owned());
        let create = || {
            create_private_folder(file.parent().unwrap_or(&self.folder))?;
            private_options().create(true).append(true).open(&part)
        };
        // The removal of another session's last copy can take the empty folder away in between.
        create().or_else(|error| {
            if error.kind() == ErrorKind::NotFound {
                create()
            } else {
                Err(error)
            }
        })?;

        let mut spare = VaultCopy {
            file: part.clone(),
            stored: 0,
            label: VaultLabel {
                end: FilePosition::default(),
                ..label.clone()
            },
        };
        let written = spare
            .append(text, Vec::new(), label)
            .and_then(|()| fs::rename(&part, &file));
        written.inspect_err(|_| drop(fs::remove_file(&part)))?;
        let stored = spare.stored;
        self.catalog().enter(VaultCopy {
            file: file.clone(),
            ..spare
        });
        sync_folder_of(&file)?;
        Ok(stored)
    }

    /// Appends to a copy whose text ends with `tail`. Returns the bytes that it took.
    pub fn extend(
        &self,
        spare: &VaultCopy,
        more: &mut dyn Read,
        tail: Vec<u8>,
        label: VaultLabel,
    ) -> io::Result<u64> {
        let mut longer = spare.clone();
        longer.append(more, tail, label)?;
        let added = longer.stored - spare.stored;
        let mut catalog = self.catalog();
        catalog.strike(spare);
        catalog.enter(longer);
        Ok(added)
    }

    pub fn remove(&self, spare: &VaultCopy) -> io::Result<()> {
        remove_if_present(&spare.file)?;
        self.catalog().strike(spare);
        let folders = spare
            .file
            .ancestors()
            .skip(1)
            .take_while(|folder| *folder != self.folder);
        folders
            .take_while(|folder| fs::remove_dir(folder).is_ok())
            .for_each(drop);
        Ok(())
    }

    /// Reads again the session's copies that something else has cut or removed.
    pub fn refresh(&self, session: &SessionId) {
        for spare in self.copies(session) {
            if !spare
                .file
                .metadata()
                .is_ok_and(|file| file.len() >= spare.stored)
            {
                let mut catalog = self.catalog();
                catalog.strike(&spare);
                match VaultCopy::find(spare.file.clone()) {
                    Ok(Some(shorter)) => catalog.enter(shorter),
                    _ => catalog
                        .strays
                        .extend(spare.file.exists().then_some(spare.file)),
                }
            }
        }
    }

    fn catalog(&self) -> MutexGuard<'_, Catalog> {
        self.catalog.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn remove_if_present(file: &Path) -> io::Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

impl Catalog {
    fn enter(&mut self, spare: VaultCopy) {
        self.bytes += spare.stored;
        let spares = self
            .sessions
            .entry(spare.label.session.clone())
            .or_default();
        spares.insert(
            spares.partition_point(|other| other.label.written > spare.label.written),
            spare,
        );
    }

    fn strike(&mut self, spare: &VaultCopy) {
        let Some(spares) = self.sessions.get_mut(&spare.label.session) else {
            return;
        };
        self.bytes -= spares
            .extract_if(.., |other| other.file == spare.file)
            .map(|struck| struck.stored)
            .sum::<u64>();
        if spares.is_empty() {
            self.sessions.remove(&spare.label.session);
        }
    }
}
