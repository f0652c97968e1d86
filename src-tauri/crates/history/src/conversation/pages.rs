//! Reads a conversation a page at a time, so that its length matters only if it is compressed.

use std::io::{self, BufRead, BufReader, Read};
use std::mem;
use std::ops::{ControlFlow, Range};

use smoor_agents::{Viewer, for_each_line, is_compressed};
use smoor_api::{Page, PageSelector};
use smoor_core::conversation::Entry;

use crate::source::Lineage;

const PAGE_ENTRIES: usize = 60;
/// A page with this much behind it ends early, as it may be full of images.
const PAGE_BYTES: u64 = 4 << 20;
const STEP_BYTES: u64 = 32 << 10;

/// The files of one conversation, as one text.
pub(super) struct Text {
    pub lineage: Lineage,
    pub is_subagent: bool,
    /// The bytes at its beginning that are its parent's, and so have no entries here.
    pub inherited: u64,
}

impl Text {
    pub(super) fn page(&self, which: PageSelector) -> io::Result<Page> {
        match which {
            PageSelector::Last => self.before(self.length()?).map(|page| Page {
                is_last: true,
                ..page
            }),
            PageSelector::Before(end) => self.before(end),
            PageSelector::From(start) => self.after(start),
        }
    }

    /// Every entry, with the offset of its line.
    pub(super) fn walk(&self, mut each: impl FnMut(u64, Entry)) -> io::Result<()> {
        let (mut offset, mut viewer) = (0, self.viewer());
        for_each_line(&mut self.open_at(0)?, |line, end| {
            self.entries(&mut *viewer, line, offset)
                .for_each(|entry| each(offset, entry));
            offset = end.unwrap_or(offset);
            ControlFlow::Continue(())
        })
    }

    pub(super) fn length(&self) -> io::Result<u64> {
        let own = &self.lineage.transcript;
        let length = match &own.spare {
            Some(spare) => spare.label.end.offset,
            None if is_compressed(&own.path) => io::copy(&mut own.open()?, &mut io::sink())?,
            None => own.path.metadata()?.len(),
        };
        Ok(self
            .lineage
            .bases
            .iter()
            .fold(length, |sum, (_, bytes)| sum.saturating_add(*bytes)))
    }

    /// Goes back in steps, which grow since lines can be long or have nothing to show.
    fn before(&self, end: u64) -> io::Result<Page> {
        let (mut page, mut step) = (
            Page {
                start: end,
                end,
                ..Page::default()
            },
            STEP_BYTES,
        );
        while page.start > 0 && !is_full(&page) {
            let (start, mut lines) = (
                self.line_from(page.start.saturating_sub(step))?
                    .min(page.start),
                Vec::new(),
            );
            self.each_as_page(start..page.start, |line| {
                lines.push(line);
                ControlFlow::Continue(())
            })?;
            if lines.is_empty() {
                page.start = start;
            }
            while let Some(line) = lines.pop().filter(|_| !is_full(&page)) {
                page = if page.start == end {
                    line
                } else {
                    joined(line, page)
                };
            }
            step = step.saturating_mul(2);
        }
        Ok(page)
    }

    fn after(&self, start: u64) -> io::Result<Page> {
        let mut page = Page {
            start,
            end: start,
            is_last: true,
            ..Page::default()
        };
        self.each_as_page(start..u64::MAX, |line| {
            if is_full(&page) {
                page.is_last = false;
                return ControlFlow::Break(());
            }
            page = Page {
                is_last: true,
                ..joined(mem::take(&mut page), line)
            };
            ControlFlow::Continue(())
        })?;
        Ok(page)
    }

    /// A last line that is still being written ends where it starts, and so is read again next time.
    fn each_as_page(
        &self,
        range: Range<u64>,
        mut each: impl FnMut(Page) -> ControlFlow<()>,
    ) -> io::Result<()> {
        let (mut offset, mut viewer) = (range.start, self.viewer());
        let earlier = viewer.look_behind().min(range.start);
        let mut text = self.open_at(range.start - earlier)?;
        for_each_line(&mut text.by_ref().take(earlier), |line, _| {
            viewer.view(line, 0);
            ControlFlow::Continue(())
        })?;
        for_each_line(&mut text.take(range.end - range.start), |line, end| {
            let start = offset;
            offset = end.map_or(start, |end| range.start + end);
            let (entries, context) = (
                self.entries(&mut *viewer, line, start).collect(),
                self.lineage.transcript.agent.reader().context_use(line),
            );
            each(Page {
                start,
                end: offset,
                is_last: false,
                entries,
                context,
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

    fn entries(
        &self,
        viewer: &mut dyn Viewer,
        line: &[u8],
        offset: u64,
    ) -> impl Iterator<Item = Entry> + use<> {
        let own = (offset >= self.inherited).then(|| viewer.view(line, offset));
        own.into_iter().flatten().map(Entry::truncated)
    }

    /// The start of the first line that begins at this offset or after it.
    fn line_from(&self, offset: u64) -> io::Result<u64> {
        let Some(before) = offset.checked_sub(1) else {
            return Ok(0);
        };
        Ok(before + BufReader::new(self.open_at(before)?).skip_until(b'\n')? as u64)
    }

    fn open_at(&self, mut offset: u64) -> io::Result<Box<dyn Read>> {
        let bases = self
            .lineage
            .bases
            .iter()
            .map(|(base, bytes)| (base, *bytes));
        let mut text: Box<dyn Read> = Box::new(io::empty());
        for (source, length) in bases.chain([(&self.lineage.transcript, u64::MAX)]) {
            if offset < length {
                text = Box::new(text.chain(source.open_at(offset)?.take(length - offset)));
            }
            offset = offset.saturating_sub(length);
        }
        Ok(text)
    }
}

fn joined(mut earlier: Page, later: Page) -> Page {
    earlier.entries.extend(later.entries);
    Page {
        end: later.end,
        context: later.context.or(earlier.context),
        ..earlier
    }
}

fn is_full(page: &Page) -> bool {
    page.entries.len() >= PAGE_ENTRIES
        || (!page.entries.is_empty() && page.end - page.start > PAGE_BYTES)
}
