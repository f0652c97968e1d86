use proptest::prelude::*;
use proptest::sample::Index;
use smoor_agents::{Agents, EntryFilter, FileSummary};
use smoor_core::{Ledger, Prices, Spend};

use crate::mangling::{mangled, manglings};
use crate::recording::{Recording, recording};

fn digest(recording: &Recording, mut bytes: &[u8], memo: Option<&str>) -> FileSummary {
    recording
        .agent
        .reader()
        .summarize(&recording.path, &mut bytes, memo)
        .unwrap()
}

fn spend(recording: &Recording, digests: &[&FileSummary]) -> Spend {
    let mut ledger = Ledger::new(
        Agents::new(vec![recording.agent.clone()]).pricing(Prices::default()),
        0,
    );
    digests.iter().for_each(|digest| ledger.add(&digest.usage));
    let mut spend = Spend::default();
    ledger
        .lines(|_| true, |_| Some(()))
        .iter()
        .for_each(|line| spend.add(line.model, &line.total));
    spend
}

#[test]
fn unharmed_a_recording_has_a_cost() {
    for recording in [false, true].map(recording) {
        let whole = digest(
            recording,
            (recording.transcript.join("\n") + "\n").as_bytes(),
            None,
        );
        assert_ne!(spend(recording, &[&whole]), Spend::default());
    }
}

proptest! {
    #![proptest_config(crate::usually(100))]

    #[test]
    fn any_transcript_is_read_and_costs_the_same_when_it_comes_in_two_parts(
        is_codex: bool,
        manglings in manglings(),
        cut: Index,
    ) {
        let recording = recording(is_codex);
        let (agent, mut lines) = (&recording.agent, mangled(&recording.transcript, &manglings));
        lines.push(Vec::new());
        let bytes = lines.join(&b'\n');
        let (whole, first) = (digest(recording, &bytes, None), digest(recording, &bytes[..cut.index(bytes.len())], None));
        let second = digest(recording, &bytes[first.consumed as usize..], Some(&first.reader_state));
        prop_assert_eq!((whole.consumed, first.consumed + second.consumed), (bytes.len() as u64, bytes.len() as u64));
        prop_assert_eq!(spend(recording, &[&first, &second]), spend(recording, &[&whole]));

        for wanted in [EntryFilter::Conversation, EntryFilter::Searchable] {
            prop_assert_eq!(agent.reader().read_entries(&mut &bytes[..], wanted, &mut drop).unwrap(), bytes.len() as u64);
        }
        let mut viewer = agent.reader().viewer(false);
        for line in bytes.split(|&byte| byte == b'\n') {
            viewer.view(line, 0);
            agent.reader().context_use(line);
        }
    }
}
