//! Compressed copies of the agents' files, at `<agent>/<name>.zst`. Each describes itself, so the
//! vault outlives the loss of the database. What goes in and what is dropped is decided elsewhere.

mod spare;

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use smoor_core::SessionId;
use smoor_system::files::{create_private_folder, private_options};
use walkdir::WalkDir;

pub use self::spare::{Label, Spare};

use crate::Mark;

#[derive(Debug)]
pub struct Vault {
    folder: PathBuf,
    sessions: BTreeMap<SessionId, Vec<Spare>>,
    /// Files that have no label, or that cannot be read. They are left as they are.
    strays: Vec<PathBuf>,
    bytes: u64,
}

impl Vault {
    pub fn open(folder: PathBuf) -> Self {
        let mut vault = Self { folder, sessions: BTreeMap::new(), strays: Vec::new(), bytes: 0 };
        for entry in WalkDir::new(&vault.folder).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
            match Spare::find(entry.path().to_owned()) {
                // A first copy that was cut off. Its original is copied again.
                _ if entry.path().extension().is_some_and(|it| it == "part") => drop(fs::remove_file(entry.path())),
                Ok(Some(spare)) => vault.enter(spare),
                Ok(None) | Err(_) => vault.strays.push(entry.into_path()),
            }
        }
        vault
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn strays(&self) -> &[PathBuf] {
        &self.strays
    }

    /// With no label to go by, those that have the session's id in their path.
    pub fn strays_of(&self, session: &SessionId) -> impl Iterator<Item = &PathBuf> {
        let is_named = |place: &Path| place.to_string_lossy().contains(session.as_str());
        self.strays.iter().filter(move |stray| stray.strip_prefix(&self.folder).is_ok_and(is_named))
    }

    pub fn remove_strays_of(&mut self, session: &SessionId) -> io::Result<()> {
        for stray in self.strays_of(session).cloned().collect::<Vec<_>>() {
            fs::remove_file(&stray)?;
            self.strays.retain(|other| *other != stray);
        }
        Ok(())
    }

    pub fn sessions(&self) -> impl Iterator<Item = (&SessionId, &[Spare])> {
        self.sessions.iter().map(|(id, spares)| (id, &spares[..]))
    }

    /// The one that was written to last comes first.
    pub fn spares(&self, session: &SessionId) -> &[Spare] {
        self.sessions.get(session).map_or(&[], |spares| spares)
    }

    /// Makes a new copy, beside any others of that name. Returns the bytes that it took.
    pub fn add(&mut self, text: &mut dyn Read, label: Label) -> io::Result<u64> {
        let named = |ending: String| self.folder.join(label.agent.as_str()).join(format!("{}{ending}", label.name));
        let numbered = (2..).map(|number| named(format!(".{number}.zst")));
        let file =
            [named(".zst".to_owned())].into_iter().chain(numbered).find(|file| !file.exists()).unwrap_or_default();
        let part = named(".part".to_owned());
        create_private_folder(file.parent().unwrap_or(&self.folder))?;
        private_options().create(true).append(true).open(&part)?;

        let mut spare = Spare { file: part.clone(), stored: 0, label: Label { end: Mark::default(), ..label.clone() } };
        let written = spare.append(text, Vec::new(), label).and_then(|()| fs::rename(&part, &file));
        written.inspect_err(|_| drop(fs::remove_file(&part)))?;
        let stored = spare.stored;
        self.enter(Spare { file, ..spare });
        Ok(stored)
    }

    /// Appends to a copy whose text ends with `tail`. Returns the bytes that it took.
    pub fn extend(&mut self, spare: &Spare, more: &mut dyn Read, tail: Vec<u8>, label: Label) -> io::Result<u64> {
        let mut longer = spare.clone();
        longer.append(more, tail, label)?;
        let added = longer.stored - spare.stored;
        self.strike(spare);
        self.enter(longer);
        Ok(added)
    }

    pub fn remove(&mut self, spare: &Spare) -> io::Result<()> {
        match fs::remove_file(&spare.file) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => self.strike(spare),
        }
        let folders = spare.file.ancestors().skip(1).take_while(|folder| *folder != self.folder);
        folders.take_while(|folder| fs::remove_dir(folder).is_ok()).for_each(drop);
        Ok(())
    }

    /// Reads again the session's copies that something else has cut or removed.
    pub fn look_again(&mut self, session: &SessionId) {
        for spare in self.spares(session).to_vec() {
            if !spare.file.metadata().is_ok_and(|file| file.len() >= spare.stored) {
                self.strike(&spare);
                match Spare::find(spare.file.clone()) {
                    Ok(Some(shorter)) => self.enter(shorter),
                    _ => self.strays.extend(spare.file.exists().then_some(spare.file)),
                }
            }
        }
    }

    fn enter(&mut self, spare: Spare) {
        self.bytes += spare.stored;
        let spares = self.sessions.entry(spare.label.session.clone()).or_default();
        spares.insert(spares.partition_point(|other| other.label.written > spare.label.written), spare);
    }

    fn strike(&mut self, spare: &Spare) {
        let Some(spares) = self.sessions.get_mut(&spare.label.session) else { return };
        self.bytes -= spares.extract_if(.., |other| other.file == spare.file).map(|struck| struck.stored).sum::<u64>();
        if spares.is_empty() {
            self.sessions.remove(&spare.label.session);
        }
    }
}
