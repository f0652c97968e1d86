//! One file of a session, read either from the agent's home or from the vault.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use smoor_agents::{Agent, BaseReference, FileSummary, is_compressed, open_transcript};
use smoor_core::session::FactsUpdate;
use smoor_core::{Damage, RecoveryOptions, Refusal, ResumeLoss, SessionId};
use smoor_store::{FileStamp, FileVersion, VaultCopy};

/// How many zero bytes in a row count as crash damage.
const ZERO_RUN_BYTES: u32 = 8;

/// A file that belongs to a session: its transcript, a subagent's transcript or a tool result.
/// Its text comes from the *original* in the agent's home, or from a vault copy of the original.
#[derive(Debug, Clone)]
pub(crate) struct SessionFile {
    /// The agent whose home the original is in.
    pub agent: Arc<dyn Agent>,
    /// The name that identifies the file even after its agent has moved or compressed it. Among a
    /// session's transcripts, a later transcript has a greater name.
    pub name: String,
    /// The path of the agent's own file, which need not exist if there is a `vault_copy`.
    pub path: PathBuf,
    /// The vault copy to read instead of the agent's own file.
    pub vault_copy: Option<VaultCopy>,
    /// How many bytes of the text [`open`](Self::open) yields, if not all of them.
    limit: Option<u64>,
}

/// The constructors of a session's file.
impl SessionFile {
    /// Returns the agent's own file at `path`, or `None` if the agent does not recognise the path
    /// as one of a session's files.
    pub(crate) fn at(agent: &Arc<dyn Agent>, path: PathBuf) -> Option<Self> {
        Some(Self {
            agent: agent.clone(),
            name: agent.layout().stable_name(&path)?,
            path,
            vault_copy: None,
            limit: None,
        })
    }

    /// Returns the same file, read from the agent's home.
    pub(crate) fn original(&self) -> Self {
        self.read_from(None)
    }

    /// Returns the same file, read from `vault_copy` if that is given.
    pub(crate) fn read_from(&self, vault_copy: Option<&VaultCopy>) -> Self {
        Self {
            vault_copy: vault_copy.cloned(),
            ..self.clone()
        }
    }

    /// Returns the same file, with only the first `length` bytes of its text.
    pub(crate) fn limited_to(&self, length: u64) -> Self {
        Self {
            limit: Some(length),
            ..self.clone()
        }
    }

    /// Returns the same file with all of its text.
    pub(crate) fn unlimited(&self) -> Self {
        Self {
            limit: None,
            ..self.clone()
        }
    }

    /// Returns this vault copy with the path that it would be restored to in `home`. The agent's
    /// own file is returned unchanged.
    pub(crate) fn placed_in(self, home: &Arc<dyn Agent>) -> Self {
        match &self.vault_copy {
            Some(copy) => Self {
                agent: home.clone(),
                path: home.home().join(&copy.label.place),
                ..self
            },
            None => self,
        }
    }

    /// Returns the readable beginning of a vault copy that is corrupt further on.
    pub(crate) fn valid_prefix(&self) -> Option<Self> {
        let prefix = self.vault_copy.as_ref()?.valid_prefix().ok()??;
        Some(self.read_from(Some(&prefix)))
    }
}

/// The properties of a session's file that are known without reading the file.
impl SessionFile {
    pub(crate) fn is_vault_copy(&self) -> bool {
        self.vault_copy.is_some()
    }

    pub(crate) fn is_limited(&self) -> bool {
        self.limit.is_some()
    }

    pub(crate) fn is_transcript(&self) -> bool {
        self.agent.layout().is_transcript(&self.path)
    }

    /// Whether scans read this file. They do not read tool results, for example.
    pub(crate) fn is_history_file(&self) -> bool {
        self.agent.layout().is_history_file(&self.path)
    }

    /// Returns the session that the file belongs to, going by its path.
    pub(crate) fn session(&self) -> Option<SessionId> {
        self.agent.layout().session_of(&self.path)
    }

    /// Returns the path that is actually read: the vault copy's, or else the original's.
    pub(crate) fn read_path(&self) -> &Path {
        self.vault_copy
            .as_ref()
            .map_or(&self.path, |copy| &copy.file)
    }

    /// Returns the current length and change time of the agent's own file, or `None` if that file
    /// is gone.
    pub(crate) fn stamp(&self) -> Option<FileStamp> {
        FileStamp::at(&self.path)
    }
}

/// The methods that read a session's file.
impl SessionFile {
    /// Opens the text, decompressing it if necessary.
    pub(crate) fn open(&self) -> io::Result<Box<dyn Read>> {
        let text: Box<dyn Read> = match &self.vault_copy {
            Some(copy) => Box::new(copy.open()?),
            None => open_transcript(&self.path)?,
        };
        Ok(Box::new(text.take(self.limit.unwrap_or(u64::MAX))))
    }

    /// Opens the text at `offset`. Only a compressed file has to be read up to that offset.
    pub(crate) fn open_at(&self, offset: u64) -> io::Result<Box<dyn Read>> {
        if self.is_vault_copy() || is_compressed(&self.path) {
            let mut text = self.open()?;
            io::copy(&mut text.by_ref().take(offset), &mut io::sink())?;
            return Ok(text);
        }
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(offset))?;
        Ok(Box::new(file))
    }

    /// Reads the whole file for its token usage and the session's facts, such as the title.
    pub(crate) fn summarize(&self) -> io::Result<FileSummary> {
        self.agent
            .reader()
            .summarize(&self.path, &mut self.open()?, None)
    }

    /// Reads the reference to the file that this transcript continues from, if it has one.
    pub(crate) fn base_reference(&self) -> io::Result<Option<BaseReference>> {
        self.agent.reader().base_of(&mut self.open()?)
    }

    pub(crate) fn last_activity(&self) -> io::Result<Option<Timestamp>> {
        let times = self
            .summarize()?
            .findings
            .into_iter()
            .filter_map(|(_, update)| match update {
                FactsUpdate::Transcript(facts) => facts.last_activity,
                FactsUpdate::Subagent { last_activity, .. } => last_activity,
                FactsUpdate::Named(_) => None,
            });
        Ok(times.max())
    }

    /// Returns the length and hash of the text that the agent's own file holds at this moment, or
    /// `None` if the file cannot be read.
    pub(crate) fn version(&self) -> Option<FileVersion> {
        let session = self.session()?;
        let changed = self.stamp()?.changed;
        let (hash, length) = self.hash(u64::MAX).ok()?;
        Some(FileVersion {
            name: self.name.clone(),
            session,
            length,
            hash: hash.to_string(),
            changed,
            is_damaged: false,
        })
    }

    /// Hashes at most the first `length` bytes. Returns the hash and the number of bytes hashed.
    pub(crate) fn hash(&self, length: u64) -> io::Result<(blake3::Hash, u64)> {
        let mut hasher = blake3::Hasher::new();
        hasher.update_reader(self.open()?.take(length))?;
        Ok((hasher.finalize(), hasher.count()))
    }

    /// Whether the first `length` bytes have this hexadecimal hash.
    pub(crate) fn starts_with_hash(&self, length: u64, hash: &str) -> io::Result<bool> {
        Ok(self.hash(length)?.0.to_string() == hash)
    }

    /// Whether `other` begins with all of this file's text. False if either cannot be read.
    pub(crate) fn is_prefix_of(&self, other: &Self) -> bool {
        self.hash(u64::MAX).is_ok_and(|(hash, length)| {
            other
                .hash(length)
                .is_ok_and(|prefix| prefix == (hash, length))
        })
    }

    /// Whether the text has a run of zero bytes. A machine crash leaves zeros where a file had not
    /// yet reached the disk.
    pub(crate) fn has_zero_run(&self) -> bool {
        let Ok(text) = self.open() else {
            return false;
        };
        let mut zeros = 0;
        for byte in BufReader::new(text).bytes().map_while(Result::ok) {
            zeros = if byte == 0 { zeros + 1 } else { 0 };
            if zeros == ZERO_RUN_BYTES {
                return true;
            }
        }
        false
    }
}

/// The methods that explain why a session's file cannot be read.
impl SessionFile {
    /// Reads the whole text, and returns a refusal that says where and why that fails, if it does.
    pub(crate) fn read_failure(&self) -> Option<Refusal> {
        let mut counter = LineCounter { line: 1 };
        let copied = self
            .open()
            .and_then(|mut text| io::copy(&mut text, &mut counter));
        let error = copied.err()?;
        let culprit = match (&self.vault_copy, error.raw_os_error()) {
            (None, Some(_)) => return Some(unreadable(&self.path)(error)),
            (None, None) => "the file",
            (Some(_), _) => "the vault's copy",
        };
        let cause = format!("{culprit} cannot be decompressed ({error})");
        Some(self.damaged_at(counter.line, cause))
    }

    /// Turns an error that occurred while reading this file into the most exact refusal.
    pub(crate) fn explain(&self, error: io::Error) -> Refusal {
        self.read_failure()
            .unwrap_or_else(|| unreadable(self.read_path())(error))
    }

    /// Returns a refusal for damage at `line` that keeps the agent from resuming at all.
    pub(super) fn damaged_at(&self, line: u64, what: String) -> Refusal {
        Refusal::Damaged {
            path: self.read_path().into(),
            damage: Damage {
                line,
                what,
                loss: ResumeLoss::Total,
            },
            recovery: RecoveryOptions::default(),
        }
    }
}

/// Returns a function for `map_err` that turns an I/O error at `path` into a refusal.
pub(crate) fn unreadable(path: &Path) -> impl Fn(io::Error) -> Refusal {
    move |error| Refusal::Unreadable {
        path: path.into(),
        cause: error.to_string(),
        recovery: RecoveryOptions::default(),
    }
}

/// A writer that discards its input and tracks the current line number.
struct LineCounter {
    line: u64,
}

impl io::Write for LineCounter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.line += bytes.iter().filter(|&&byte| byte == b'\n').count() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
