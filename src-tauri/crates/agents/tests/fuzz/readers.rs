//! Reads mutated transcripts, whose cost must not depend on where a scan was interrupted.

use proptest::prelude::*;
use proptest::sample::Index;
use smoor_agents::{Agents, EntryFilter, FileSummary};
use smoor_core::{Ledger, Prices, Spend};

use crate::mutation::{mutate, mutations};
use crate::recording::{Recording, recording};

fn summarize(recording: &Recording, mut bytes: &[u8], reader_state: Option<&str>) -> FileSummary {
    recording
        .agent
        .reader()
        .summarize(&recording.path, &mut bytes, reader_state)
        .unwrap()
}

fn spend(recording: &Recording, summaries: &[&FileSummary]) -> Spend {
    let mut ledger = Ledger::new(
        Agents::new(vec![recording.agent.clone()]).pricing(Prices::default()),
        0,
    );
    for summary in summaries {
        ledger.add(&summary.usage);
    }
    let mut spend = Spend::default();
    for line in ledger.lines(|_| true, |_| Some(())) {
        spend.add(line.model, &line.total);
    }
    spend
}

#[test]
fn an_unchanged_recording_has_a_cost() {
    for recording in [false, true].map(recording) {
        let text = recording.transcript.join("\n") + "\n";
        let summary = summarize(recording, text.as_bytes(), None);
        assert_ne!(spend(recording, &[&summary]), Spend::default());
    }
}

proptest! {
    #![proptest_config(crate::fixed_cases(100))]

    #[test]
    fn any_transcript_is_read_and_costs_the_same_when_it_comes_in_two_parts(
        is_codex: bool,
        mutations in mutations(),
        cut: Index,
    ) {
        let recording = recording(is_codex);
        let mut lines = mutate(&recording.transcript, &mutations);
        lines.push(Vec::new());
        let bytes = lines.join(&b'\n');
        let length = bytes.len() as u64;

        let at_once = summarize(recording, &bytes, None);
        let first = summarize(recording, &bytes[..cut.index(bytes.len())], None);
        let rest = &bytes[first.consumed as usize..];
        let second = summarize(recording, rest, Some(&first.reader_state));
        prop_assert_eq!(at_once.consumed, length);
        prop_assert_eq!(first.consumed + second.consumed, length);
        prop_assert_eq!(spend(recording, &[&first, &second]), spend(recording, &[&at_once]));

        let reader = recording.agent.reader();
        for filter in [EntryFilter::Conversation, EntryFilter::Searchable] {
            let consumed = reader.read_entries(&mut &bytes[..], filter, &mut drop).unwrap();
            prop_assert_eq!(consumed, length);
        }
        let mut viewer = reader.viewer(false);
        for line in bytes.split(|&byte| byte == b'\n') {
            viewer.view(line, 0);
            reader.context_use(line);
            reader.activity(line);
        }
    }
}
