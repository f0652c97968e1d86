//! Where the text of a conversation is: in the agent's home or in the vault, in one file or several.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use smoor_agents::{Agent, BaseReference, is_compressed, open_transcript};
use smoor_core::session::FactsUpdate;
use smoor_core::{Damage, RecoveryOptions, Refusal, ResumeLoss};
use smoor_store::VaultCopy;

use crate::History;

#[derive(Debug, Clone)]
pub(crate) struct Source {
    pub agent: Arc<dyn Agent>,
    pub name: String,
    /// In the agent's home, where it need not exist if there is a `spare`.
    pub path: PathBuf,
    /// The copy to read in its place.
    pub spare: Option<VaultCopy>,
    /// Only this many bytes of its text count.
    pub limit: u64,
}

/// A transcript, with the beginnings of the files that it carries on from.
#[derive(Debug, Clone)]
pub(crate) struct Lineage {
    /// Oldest first, each with the number of bytes that are taken from it.
    pub bases: Vec<(Source, u64)>,
    pub transcript: Source,
}

/// Where to look first for a base. The other place is next.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Prefer {
    Home,
    Vault,
}

impl Source {
    pub(crate) fn at(agent: &Arc<dyn Agent>, path: PathBuf) -> Option<Self> {
        Some(Self {
            agent: agent.clone(),
            name: agent.layout().stable_name(&path)?,
            path,
            spare: None,
            limit: u64::MAX,
        })
    }

    /// A vault copy as it would be put back into another home. A file in a home stays where it is.
    pub(crate) fn destined_for(self, home: &Arc<dyn Agent>) -> Self {
        match &self.spare {
            Some(spare) => Self {
                agent: home.clone(),
                path: home.home().join(&spare.label.place),
                ..self
            },
            None => self,
        }
    }

    /// The file that is read.
    pub(crate) fn file(&self) -> &Path {
        self.spare.as_ref().map_or(&self.path, |spare| &spare.file)
    }

    pub(crate) fn open(&self) -> io::Result<Box<dyn Read>> {
        let text = self.spare.as_ref().map_or_else(
            || open_transcript(&self.path),
            |spare| Ok(Box::new(spare.open()?)),
        )?;
        Ok(Box::new(text.take(self.limit)))
    }

    /// Without reading what comes before, where that can be done.
    pub(crate) fn open_at(&self, offset: u64) -> io::Result<Box<dyn Read>> {
        if self.spare.is_some() || is_compressed(&self.path) {
            let mut text = self.open()?;
            io::copy(&mut text.by_ref().take(offset), &mut io::sink())?;
            return Ok(text);
        }
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(offset))?;
        Ok(Box::new(file))
    }

    /// Of a copy that has rotted, the updates before the rot.
    pub(crate) fn valid_prefix(&self) -> Option<Self> {
        Some(Self {
            spare: Some(self.spare.as_ref()?.valid_prefix().ok()??),
            ..self.clone()
        })
    }

    /// The hash and the length of its first `bytes`.
    pub(crate) fn hash(&self, bytes: u64) -> io::Result<(blake3::Hash, u64)> {
        let mut hasher = blake3::Hasher::new();
        hasher.update_reader(self.open()?.take(bytes))?;
        Ok((hasher.finalize(), hasher.count()))
    }

    pub(crate) fn is_beginning_of(&self, other: &Self) -> bool {
        self.hash(u64::MAX)
            .is_ok_and(|own| other.hash(own.1).is_ok_and(|theirs| theirs == own))
    }

    pub(crate) fn last_activity(&self) -> io::Result<Option<Timestamp>> {
        let time = |(_, finding)| match finding {
            FactsUpdate::Transcript(facts) => facts.last_activity,
            FactsUpdate::Subagent { last_activity, .. } => last_activity,
            FactsUpdate::Named(_) => None,
        };
        Ok(self
            .agent
            .reader()
            .summarize(&self.path, &mut self.open()?, None)?
            .findings
            .into_iter()
            .filter_map(time)
            .max())
    }

    /// Reads it to the end, to find out whether and where that fails.
    pub(crate) fn failure(&self) -> Option<Refusal> {
        let mut lines = LineCount(1);
        let error = self
            .open()
            .and_then(|mut text| io::copy(&mut text, &mut lines))
            .err()?;
        Some(match (&self.spare, error.raw_os_error()) {
            (None, Some(_)) => unreadable(&self.path)(error),
            (None, None) => self.broken(
                lines.0,
                format!("the compressed file cannot be unpacked ({error})"),
            ),
            (Some(_), _) => self.broken(
                lines.0,
                format!("the vault's copy cannot be unpacked ({error})"),
            ),
        })
    }

    pub(crate) fn refusal(&self, error: io::Error) -> Refusal {
        self.failure()
            .unwrap_or_else(|| unreadable(self.file())(error))
    }

    fn broken(&self, line: u64, what: String) -> Refusal {
        let damage = Damage {
            line,
            what,
            loss: ResumeLoss::Total,
        };
        Refusal::Damaged {
            path: self.file().into(),
            damage,
            recovery: RecoveryOptions::default(),
        }
    }
}

impl Lineage {
    pub(crate) fn sources(&self) -> impl Iterator<Item = &Source> {
        self.bases
            .iter()
            .map(|(base, _)| base)
            .chain([&self.transcript])
    }

    pub(crate) fn open_bases(&self) -> io::Result<Vec<io::Take<Box<dyn Read>>>> {
        self.bases
            .iter()
            .map(|(base, bytes)| Ok(base.open()?.take(*bytes)))
            .collect()
    }

    pub(crate) fn refusal(&self, error: io::Error) -> Refusal {
        self.sources()
            .find_map(Source::failure)
            .unwrap_or_else(|| unreadable(self.transcript.file())(error))
    }
}

impl History {
    pub(crate) fn lineage(&self, transcript: Source, prefer: Prefer) -> Result<Lineage, Refusal> {
        let mut lineage = Lineage {
            bases: Vec::new(),
            transcript,
        };
        loop {
            let oldest = lineage
                .bases
                .first()
                .map_or(&lineage.transcript, |(base, _)| base);
            let pointer = oldest
                .open()
                .and_then(|mut text| oldest.agent.reader().base_of(&mut text));
            let Some(pointer) = pointer.map_err(|error| oldest.refusal(error))? else {
                return Ok(lineage);
            };
            let broken = |why| {
                oldest.broken(
                    1,
                    format!(
                        "it carries on from the file …{}, which {why}",
                        pointer.name_suffix
                    ),
                )
            };
            let base = self
                .base(&oldest.agent, &pointer, prefer)?
                .ok_or_else(|| broken("is gone"))?;
            if lineage.sources().any(|source| source.name == base.name) {
                return Err(broken("carries on from it in turn"));
            }
            lineage.bases.insert(0, (base, pointer.bytes));
        }
    }

    /// A copy that only repeats the beginning of the file in the home never takes that file's place.
    fn base(
        &self,
        agent: &Arc<dyn Agent>,
        pointer: &BaseReference,
        prefer: Prefer,
    ) -> Result<Option<Source>, Refusal> {
        let own = agent
            .layout()
            .find_base(pointer)
            .map_err(unreadable(agent.home()))?
            .and_then(|path| Source::at(agent, path));
        if own.is_some() && prefer == Prefer::Home {
            return Ok(own);
        }
        let mut copies = self
            .spares_named(&pointer.name_suffix)
            .into_iter()
            .map(|copy| copy.destined_for(agent));
        let Some(usual) = own.or_else(|| copies.next()) else {
            return Ok(None);
        };
        Ok(Some(
            match copies.find(|copy| prefer == Prefer::Vault && !copy.is_beginning_of(&usual)) {
                Some(other) => Source {
                    spare: other.spare,
                    ..usual
                },
                None => usual,
            },
        ))
    }
}

pub(crate) fn unreadable(path: &Path) -> impl Fn(io::Error) -> Refusal {
    move |error| Refusal::Unreadable {
        path: path.into(),
        cause: error.to_string(),
        recovery: RecoveryOptions::default(),
    }
}

struct LineCount(u64);

impl io::Write for LineCount {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.iter().filter(|&&byte| byte == b'\n').count() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
