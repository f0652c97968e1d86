//! Cuts a conversation into pages by byte offset, so that reading a page takes the same time
//! however long the conversation is. Only a compressed file has to be read from its start.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::{ControlFlow, Range};

use smoor_agents::{Viewer, for_each_line, is_compressed};
use smoor_api::{Page, PageSelector};
use smoor_core::Refusal;
use smoor_core::conversation::Entry;

use crate::transcript::{Lineage, SessionFile, unreadable};
use crate::vault::VaultCopies;

/// The number of entries at which a page of a conversation is full.
const PAGE_ENTRIES: usize = 60;
/// The number of transcript bytes at which a page of a conversation is full even with few entries,
/// as happens when the entries hold images.
const PAGE_BYTES: u64 = 4 << 20;
/// How many bytes the first step goes back when a page of a conversation is read backwards.
const FIRST_STEP_BYTES: u64 = 32 << 10;

/// The files of one conversation, read as one continuous text.
pub(super) struct ConversationText {
    lineage: Lineage,
    is_subagent: bool,
    /// The number of bytes at the start that repeat the parent's conversation, and are not shown.
    inherited_bytes: u64,
    /// The offsets of the only lines to show, for a subagent that is in its parent's transcript.
    own_lines: Option<BTreeSet<u64>>,
}

impl ConversationText {
    /// Returns the text of a session's own conversation.
    pub(super) fn new(lineage: Lineage) -> Self {
        Self {
            lineage,
            is_subagent: false,
            inherited_bytes: 0,
            own_lines: None,
        }
    }

    /// Returns the text of one of this conversation's subagents, from the home or the vault.
    pub(super) fn subagent(&self, name: &str, copies: &VaultCopies) -> Result<Self, Refusal> {
        let SessionFile { agent, path, .. } = &self.lineage.transcript;
        let layout = agent.layout();
        let original = layout
            .subagent_file(path, name)
            .map_err(unreadable(agent.home()))?
            .and_then(|path| SessionFile::at(agent, path));
        let vault_copy = || {
            let suffix = layout.subagent_name_suffix(name);
            copies.with_name_suffix(&suffix).into_iter().next()
        };
        let Some(transcript) = original.or_else(vault_copy) else {
            return self.inline_subagent(name);
        };
        let inherited_bytes = transcript
            .open()
            .and_then(|mut text| agent.reader().inherited_bytes(&mut text))
            .map_err(unreadable(&transcript.path))?;
        Ok(Self {
            lineage: Lineage {
                bases: Vec::new(),
                transcript,
            },
            is_subagent: true,
            inherited_bytes,
            own_lines: None,
        })
    }

    /// Returns the text of a subagent that has no file, because its lines are in this transcript.
    fn inline_subagent(&self, call: &str) -> Result<Self, Refusal> {
        let reader = self.lineage.transcript.agent.reader();
        let own_lines = self
            .open_at(0)
            .and_then(|mut text| reader.inline_subagent(&mut text, call))
            .map_err(|error| self.lineage.explain(error))?;
        if own_lines.is_empty() {
            return Err(Refusal::NoSubagent);
        }
        Ok(Self {
            lineage: self.lineage.clone(),
            is_subagent: true,
            inherited_bytes: 0,
            own_lines: Some(own_lines),
        })
    }

    pub(super) fn lineage(&self) -> &Lineage {
        &self.lineage
    }

    pub(super) fn page(&self, which: PageSelector) -> io::Result<Page> {
        match which {
            PageSelector::Last => Ok(Page {
                is_last: true,
                ..self.page_before(self.length()?)?
            }),
            PageSelector::Before(end) => self.page_before(end),
            PageSelector::From(start) => self.page_from(start),
        }
    }

    /// Calls `visit` with every entry and the offset of the entry's line.
    pub(super) fn for_each_entry(&self, mut visit: impl FnMut(u64, Entry)) -> io::Result<()> {
        let mut viewer = self.viewer();
        let mut offset = 0;
        for_each_line(&mut self.open_at(0)?, |line, line_end| {
            for entry in self.entries_in(&mut *viewer, line, offset) {
                visit(offset, entry);
            }
            offset = line_end.unwrap_or(offset);
            ControlFlow::Continue(())
        })
    }

    /// Returns the length of the text in bytes, after decompression.
    pub(super) fn length(&self) -> io::Result<u64> {
        let transcript = &self.lineage.transcript;
        let own_length = match &transcript.vault_copy {
            Some(copy) => copy.label.end.offset,
            None if is_compressed(&transcript.path) => {
                io::copy(&mut transcript.open()?, &mut io::sink())?
            }
            None => transcript.path.metadata()?.len(),
        };
        let base_lengths = self.lineage.bases.iter().map(|(_, bytes)| *bytes);
        Ok(base_lengths.fold(own_length, u64::saturating_add))
    }

    /// Returns the page of the conversation that ends at the offset `end`. Reading goes back in
    /// steps that double, because lines can be long or have nothing to show.
    fn page_before(&self, end: u64) -> io::Result<Page> {
        let mut page = Page {
            start: end,
            end,
            ..Page::default()
        };
        let mut step = FIRST_STEP_BYTES;
        while page.start > 0 && !is_full(&page) {
            let start = self
                .next_line_start(page.start.saturating_sub(step))?
                .min(page.start);
            let mut lines = Vec::new();
            self.for_each_line_page(start..page.start, |line| {
                lines.push(line);
                ControlFlow::Continue(())
            })?;
            if lines.is_empty() {
                page.start = start;
            }
            while !is_full(&page)
                && let Some(mut line) = lines.pop()
            {
                // The empty page that this began with is replaced and not appended, so that the
                // page ends where its last complete line does.
                if page.start != end {
                    append(&mut line, page);
                }
                page = line;
            }
            step = step.saturating_mul(2);
        }
        Ok(page)
    }

    fn page_from(&self, start: u64) -> io::Result<Page> {
        let mut page = Page {
            start,
            end: start,
            is_last: true,
            ..Page::default()
        };
        self.for_each_line_page(start..u64::MAX, |line| {
            if is_full(&page) {
                page.is_last = false;
                return ControlFlow::Break(());
            }
            append(&mut page, line);
            ControlFlow::Continue(())
        })?;
        Ok(page)
    }

    /// Calls `visit` with a page for each line in `range`. The page for a last line that is still
    /// being written ends where it starts, so that the line is read again next time.
    fn for_each_line_page(
        &self,
        range: Range<u64>,
        mut visit: impl FnMut(Page) -> ControlFlow<()>,
    ) -> io::Result<()> {
        // The viewer may need the lines just before the range to interpret those in the range.
        let mut viewer = self.viewer();
        let look_behind = viewer.look_behind().min(range.start);
        let mut text = self.open_at(range.start - look_behind)?;
        for_each_line(&mut text.by_ref().take(look_behind), |line, _| {
            viewer.view(line, 0);
            ControlFlow::Continue(())
        })?;

        let reader = self.lineage.transcript.agent.reader();
        let mut offset = range.start;
        for_each_line(&mut text.take(range.end - range.start), |line, line_end| {
            let start = offset;
            offset = line_end.map_or(start, |end| range.start + end);
            visit(Page {
                start,
                end: offset,
                is_last: false,
                entries: self.entries_in(&mut *viewer, line, start),
                context: reader.context_use(line),
            })
        })
    }

    fn viewer(&self) -> Box<dyn Viewer> {
        self.lineage
            .transcript
            .agent
            .reader()
            .viewer(self.is_subagent)
    }

    /// Returns the entries of the line at `offset`, with overlong texts shortened.
    fn entries_in(&self, viewer: &mut dyn Viewer, line: &[u8], offset: u64) -> Vec<Entry> {
        let own_lines = self.own_lines.as_ref();
        if offset < self.inherited_bytes || own_lines.is_some_and(|own| !own.contains(&offset)) {
            return Vec::new();
        }
        let entries = viewer.view(line, offset);
        entries.into_iter().map(Entry::truncated).collect()
    }

    /// Returns the start of the first line that begins at or after `offset`.
    fn next_line_start(&self, offset: u64) -> io::Result<u64> {
        let Some(previous) = offset.checked_sub(1) else {
            return Ok(0);
        };
        let skipped = BufReader::new(self.open_at(previous)?).skip_until(b'\n')?;
        Ok(previous + skipped as u64)
    }

    fn open_at(&self, mut offset: u64) -> io::Result<Box<dyn Read>> {
        let mut text: Box<dyn Read> = Box::new(io::empty());
        for (file, length) in self.lineage.segments() {
            if offset < length {
                text = Box::new(text.chain(file.open_at(offset)?.take(length - offset)));
            }
            offset = offset.saturating_sub(length);
        }
        Ok(text)
    }
}

/// Extends `page` with the page that follows it.
fn append(page: &mut Page, next: Page) {
    page.entries.extend(next.entries);
    page.end = next.end;
    if next.context.is_some() {
        page.context = next.context;
    }
}

fn is_full(page: &Page) -> bool {
    page.entries.len() >= PAGE_ENTRIES
        || (!page.entries.is_empty() && page.end - page.start > PAGE_BYTES)
}
