use std::sync::LazyLock;

use proptest::prelude::*;
use regex_lite::Regex;
use serde_json::Value;
use smoor_agents::CodecOutput;
use smoor_core::agent::AgentEvent;

use crate::mangling::{Mangling, mangled, manglings};
use crate::recording::{PROMPTS, Recording, recording};

/// Each codec makes up ids of its own, which the recorded answers must be given.
static MADE_UP_ID: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(?:request_id|uuid)":"([^"]+)""#).unwrap());

fn made_up_ids(lines: &[String]) -> impl Iterator<Item = String> {
    lines
        .iter()
        .flat_map(|line| MADE_UP_ID.captures_iter(line))
        .map(|found| found[1].to_owned())
}

/// All that a new codec makes of it.
fn replay(recording: &Recording, manglings: &[Mangling]) -> CodecOutput {
    let (mut codec, mut out) = (
        recording
            .agent
            .launcher()
            .host(&recording.launch, None)
            .unwrap()
            .1,
        CodecOutput::default(),
    );
    let (recorded_ids, mut ids, mut looked_at) = (
        Vec::from_iter(made_up_ids(&recording.written)),
        Vec::new(),
        0,
    );
    codec.open(1, &mut out);
    for (number, lines) in mangled(&recording.heard, manglings).into_iter().enumerate() {
        for (_, command) in recording
            .commands
            .iter()
            .filter(|(before, _)| *before == number)
        {
            codec.encode(command.clone(), &mut out);
        }
        ids.extend(made_up_ids(&out.lines[looked_at..]));
        looked_at = out.lines.len();
        let renamed = |text| {
            recorded_ids
                .iter()
                .zip(&ids)
                .fold(text, |text: String, (old, new)| text.replace(old, new))
        };
        let lines = String::from_utf8(lines)
            .map_or_else(|error| error.into_bytes(), |text| renamed(text).into());
        lines
            .split(|&byte| byte == b'\n')
            .for_each(|line| codec.decode(line, &mut out));
    }
    out
}

/// What a line has the model read, if it causes a request.
fn paid_for(line: &Value) -> Option<String> {
    let kind = [&line["method"], &line["request"]["subtype"], &line["type"]]
        .into_iter()
        .find_map(Value::as_str)?;
    let is_paid = [
        "user",
        "turn/start",
        "turn/steer",
        "side_question",
        "thread/sample",
    ]
    .contains(&kind);
    is_paid.then(|| format!("{} {}", line["message"]["content"], line["params"]["input"]))
}

fn check(is_codex: bool, manglings: &[Mangling]) {
    let mut requests = Vec::new();
    for line in replay(recording(is_codex), manglings).lines {
        let parsed: Value = line.parse().unwrap();
        assert!(!line.contains('\n') && parsed.is_object(), "{line}");
        requests.extend(paid_for(&parsed));
    }
    assert!(requests.len() <= PROMPTS.len() + 1, "{requests:#?}");
    assert!(
        PROMPTS
            .iter()
            .all(|prompt| requests.iter().filter(|it| it.contains(prompt)).count() <= 1),
        "{requests:#?}"
    );
}

#[test]
fn unharmed_a_recording_is_followed_to_its_end() {
    for is_codex in [false, true] {
        let CodecOutput { lines, events, .. } = replay(recording(is_codex), &[]);
        assert_eq!(lines.len(), recording(is_codex).written.len());
        let requests = Vec::from_iter(
            lines
                .iter()
                .filter_map(|line| paid_for(&line.parse().unwrap())),
        );
        assert!(
            requests.len() == PROMPTS.len() + 1 && requests[0].contains(PROMPTS[0]),
            "{requests:#?}"
        );
        assert_eq!(
            events
                .iter()
                .filter(|event| matches!(event, AgentEvent::PromptOpened(_)))
                .count(),
            2
        );
        assert!(
            events
                .iter()
                .any(|event| matches!(event, AgentEvent::Probed { .. })),
            "{events:#?}"
        );
    }
}

proptest! {
    #![proptest_config(crate::usually(100))]

    #[test]
    fn nothing_that_claude_code_says_makes_its_codec_repeat_a_request(manglings in manglings()) {
        check(false, &manglings);
    }

    #[test]
    fn nothing_that_codex_says_makes_its_codec_repeat_a_request(manglings in manglings()) {
        check(true, &manglings);
    }
}
