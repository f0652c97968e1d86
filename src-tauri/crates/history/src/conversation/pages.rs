//! Reads a conversation a page at a time, so that its length does not matter.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::{ControlFlow, Range};

use smoor_agents::{each_line, is_compressed};
use smoor_api::{Page, Which};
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
}

impl Text {
    pub(super) fn page(&self, which: Which) -> io::Result<Page> {
        match which {
            Which::Last => self.before(self.length()?).map(|page| Page { is_last: true, ..page }),
            Which::Before(end) => self.before(end),
            Which::From(start) => self.read(start..u64::MAX, is_full),
        }
    }

    /// Every entry, with the offset of its line.
    pub(super) fn walk(&self, mut each: impl FnMut(u64, Entry)) -> io::Result<()> {
        let mut offset = 0;
        each_line(&mut self.open_at(0)?, |line, end| {
            self.entries(line, offset).for_each(|entry| each(offset, entry));
            offset = end.unwrap_or(offset);
            ControlFlow::Continue(())
        })
    }

    pub(super) fn length(&self) -> io::Result<u64> {
        let own = &self.lineage.transcript;
        let is_plain = own.spare.is_none() && !is_compressed(&own.path);
        let length = if is_plain { own.path.metadata()?.len() } else { io::copy(&mut own.open()?, &mut io::sink())? };
        Ok(self.lineage.bases.iter().map(|(_, bytes)| bytes).sum::<u64>() + length)
    }

    /// Goes back in steps, which grow where lines are long or have nothing to show.
    fn before(&self, end: u64) -> io::Result<Page> {
        let (mut page, mut step, mut is_first) = (Page { start: end, end, ..Page::default() }, STEP_BYTES, true);
        while page.start > 0 && !is_full(&page) {
            let start = self.line_from(page.start.saturating_sub(step))?;
            if start < page.start {
                let mut earlier = self.read(start..page.start, |_| false)?;
                earlier.entries.append(&mut page.entries);
                // A last line that is still being written is read again next time.
                let end = if std::mem::take(&mut is_first) { earlier.end } else { page.end };
                page = Page {
                    start,
                    end,
                    is_last: false,
                    entries: earlier.entries,
                    context: page.context.or(earlier.context),
                };
            }
            step = step.saturating_mul(2);
        }
        Ok(page)
    }

    fn read(&self, Range { start, end: limit }: Range<u64>, is_done: impl Fn(&Page) -> bool) -> io::Result<Page> {
        let mut page = Page { start, end: start, is_last: true, ..Page::default() };
        each_line(&mut self.open_at(start)?.take(limit - start), |line, end| {
            if is_done(&page) {
                page.is_last = false;
                return ControlFlow::Break(());
            }
            page.entries.extend(self.entries(line, page.end));
            page.context = self.lineage.transcript.agent.context_in(line).or(page.context);
            page.end = end.map_or(page.end, |end| start + end);
            ControlFlow::Continue(())
        })?;
        Ok(page)
    }

    fn entries(&self, line: &[u8], offset: u64) -> impl Iterator<Item = Entry> + use<> {
        self.lineage.transcript.agent.view(line, offset, self.is_subagent).into_iter().map(Entry::cut)
    }

    /// The start of the first line that begins at this offset or after it.
    fn line_from(&self, offset: u64) -> io::Result<u64> {
        let Some(before) = offset.checked_sub(1) else { return Ok(0) };
        Ok(before + BufReader::new(self.open_at(before)?).skip_until(b'\n')? as u64)
    }

    fn open_at(&self, mut offset: u64) -> io::Result<Box<dyn Read>> {
        let bases = self.lineage.bases.iter().map(|(base, bytes)| (base, *bytes));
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

fn is_full(page: &Page) -> bool {
    page.entries.len() >= PAGE_ENTRIES || (!page.entries.is_empty() && page.end - page.start > PAGE_BYTES)
}
