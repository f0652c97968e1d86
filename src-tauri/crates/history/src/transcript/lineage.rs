//! A conversation that spans several files.
//!
//! The transcript of a fork or of a reverted session can refer to the beginning of another
//! transcript instead of repeating it. That other transcript is its *base*, and can have a base of
//! its own.

use std::io::{self, Read};
use std::sync::Arc;

use smoor_agents::{Agent, BaseReference};
use smoor_core::Refusal;

use super::{SessionFile, unreadable};
use crate::vault::VaultCopies;

/// A transcript together with its *bases*: the earlier files whose history a fork or a revert
/// continues.
#[derive(Debug, Clone)]
pub(crate) struct Lineage {
    /// The earlier files that the transcript continues, oldest first, each with the number of its
    /// bytes that belong to the conversation.
    pub bases: Vec<(SessionFile, u64)>,
    pub transcript: SessionFile,
}

/// Whether to look for a forked transcript's earlier files first in the agent's home or in the
/// vault. The other place is searched second.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Prefer {
    Home,
    Vault,
}

impl Lineage {
    /// Finds the earlier files that a forked transcript continues. Refuses if one of those files is
    /// missing, or if the files refer to each other in a cycle.
    pub(crate) fn resolve(
        transcript: SessionFile,
        prefer: Prefer,
        copies: &VaultCopies,
    ) -> Result<Self, Refusal> {
        let mut lineage = Self {
            bases: Vec::new(),
            transcript,
        };
        loop {
            let oldest = lineage.oldest();
            let reference = oldest
                .base_reference()
                .map_err(|error| oldest.explain(error))?;
            let Some(reference) = reference else {
                return Ok(lineage);
            };
            let broken_link = |reason| {
                let suffix = &reference.name_suffix;
                oldest.damaged_at(
                    1,
                    format!("the conversation continues from the file …{suffix}, which {reason}"),
                )
            };
            let base = find_base(&oldest.agent, &reference, prefer, copies)?
                .ok_or_else(|| broken_link("is missing"))?;
            if lineage.has_file_named(&base.name) {
                return Err(broken_link("refers back to this file"));
            }
            lineage.bases.insert(0, (base, reference.bytes));
        }
    }

    /// Finds as many of a forked transcript's earlier files as still exist in its home. This is
    /// what can be salvaged when [`resolve`](Self::resolve) refuses.
    pub(crate) fn resolve_partly(transcript: SessionFile) -> Self {
        let base_in_home = |file: &SessionFile| {
            let reference = file.base_reference().ok()??;
            let path = file.agent.layout().find_base(&reference).ok()??;
            Some((SessionFile::at(&file.agent, path)?, reference.bytes))
        };
        let mut lineage = Self {
            bases: Vec::new(),
            transcript,
        };
        while let Some((base, bytes)) = base_in_home(lineage.oldest())
            && !lineage.has_file_named(&base.name)
        {
            lineage.bases.insert(0, (base, bytes));
        }
        lineage
    }

    /// Iterates over the earlier files that the transcript continues, oldest first.
    pub(crate) fn base_files(&self) -> impl Iterator<Item = &SessionFile> {
        self.bases.iter().map(|(base, _)| base)
    }

    /// Iterates over the earlier files that the transcript continues, oldest first, and then over
    /// the transcript itself.
    pub(crate) fn files(&self) -> impl Iterator<Item = &SessionFile> {
        self.base_files().chain([&self.transcript])
    }

    /// Iterates over the same files as [`files`](Self::files), each with the most bytes that it
    /// contributes to the conversation.
    pub(crate) fn segments(&self) -> impl Iterator<Item = (&SessionFile, u64)> {
        let bases = self.bases.iter().map(|(base, bytes)| (base, *bytes));
        bases.chain([(&self.transcript, u64::MAX)])
    }

    /// Opens the part of each earlier file that belongs to the forked conversation, oldest first.
    pub(crate) fn open_bases(&self) -> io::Result<Vec<io::Take<Box<dyn Read>>>> {
        self.bases
            .iter()
            .map(|(base, bytes)| Ok(base.open()?.take(*bytes)))
            .collect()
    }

    /// Turns an error that occurred while reading these files into a refusal that names the file at
    /// fault.
    pub(crate) fn explain(&self, error: io::Error) -> Refusal {
        self.files()
            .find_map(SessionFile::read_failure)
            .unwrap_or_else(|| unreadable(self.transcript.read_path())(error))
    }

    fn oldest(&self) -> &SessionFile {
        self.base_files().next().unwrap_or(&self.transcript)
    }

    fn has_file_named(&self, name: &str) -> bool {
        self.files().any(|file| file.name == name)
    }
}

/// Finds the earlier file that a forked transcript's `reference` names. Even with
/// [`Prefer::Vault`], a vault copy that only repeats the beginning of the agent's file is never
/// used instead of that file.
fn find_base(
    agent: &Arc<dyn Agent>,
    reference: &BaseReference,
    prefer: Prefer,
    copies: &VaultCopies,
) -> Result<Option<SessionFile>, Refusal> {
    let original = agent
        .layout()
        .find_base(reference)
        .map_err(unreadable(agent.home()))?
        .and_then(|path| SessionFile::at(agent, path));
    if original.is_some() && prefer == Prefer::Home {
        return Ok(original);
    }
    let mut copies = copies
        .with_name_suffix(&reference.name_suffix)
        .into_iter()
        .map(|copy| copy.placed_in(agent));
    let Some(default) = original.or_else(|| copies.next()) else {
        return Ok(None);
    };
    if prefer == Prefer::Vault
        && let Some(different) = copies.find(|copy| !copy.is_prefix_of(&default))
    {
        return Ok(Some(default.read_from(different.vault_copy.as_ref())));
    }
    Ok(Some(default))
}
