//! Replays mutated recordings to each codec, which must never repeat a request that costs money.

use std::env;
use std::sync::LazyLock;

use proptest::prelude::*;
use regex_lite::Regex;
use serde_json::Value;
use smoor_agents::CodecOutput;
use smoor_core::agent::AgentEvent;

use crate::mutation::{Mutation, mutate, mutations};
use crate::recording::{PROMPTS, Recording, recording};

/// Matches an id that a codec generated. A replay generates new ids, so the ids in the recorded
/// replies must be replaced.
static GENERATED_ID: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(?:request_id|uuid)":"([^"]+)""#).unwrap());

fn generated_ids(lines: &[String]) -> impl Iterator<Item = String> {
    lines
        .iter()
        .flat_map(|line| GENERATED_ID.captures_iter(line))
        .map(|found| found[1].to_owned())
}

/// Replays a recording to a new codec, and returns everything that the codec wrote and reported.
fn replay(recording: &Recording, mutations: &[Mutation]) -> CodecOutput {
    let launcher = recording.agent.launcher();
    let (_command, mut codec) = launcher
        .host(&recording.launch, None, &env::vars_os().collect())
        .unwrap();
    let mut out = CodecOutput::default();
    let recorded_ids: Vec<String> = generated_ids(&recording.written).collect();
    let mut new_ids = Vec::new();
    let mut lines_searched = 0;
    codec.open(1, &mut out);
    for (position, bytes) in mutate(&recording.received, mutations)
        .into_iter()
        .enumerate()
    {
        for (lines_before, command) in &recording.commands {
            if *lines_before == position {
                codec.encode(command.clone(), &mut out);
            }
        }
        new_ids.extend(generated_ids(&out.lines[lines_searched..]));
        lines_searched = out.lines.len();
        let bytes = replace_ids(bytes, &recorded_ids, &new_ids);
        for line in bytes.split(|&byte| byte == b'\n') {
            codec.decode(line, &mut out);
        }
    }
    out
}

/// Replaces each recorded id with the new id at the same position. Invalid UTF-8 is left as it is.
fn replace_ids(bytes: Vec<u8>, recorded_ids: &[String], new_ids: &[String]) -> Vec<u8> {
    let mut text = match String::from_utf8(bytes) {
        Ok(text) => text,
        Err(error) => return error.into_bytes(),
    };
    for (recorded, new) in recorded_ids.iter().zip(new_ids) {
        text = text.replace(recorded, new);
    }
    text.into_bytes()
}

/// The content that a line from the codec sends to the model, if the line causes a model request.
fn billed_content(line: &Value) -> Option<String> {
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

/// Asserts that the codec writes only JSON objects, and causes at most one model request for each
/// user message and one for the keep-warm ping.
fn assert_no_repeated_request(is_codex: bool, mutations: &[Mutation]) {
    let mut requests = Vec::new();
    for line in replay(recording(is_codex), mutations).lines {
        let parsed: Value = line.parse().unwrap();
        assert!(!line.contains('\n') && parsed.is_object(), "{line}");
        requests.extend(billed_content(&parsed));
    }
    assert!(requests.len() <= PROMPTS.len() + 1, "{requests:#?}");
    for prompt in PROMPTS {
        let with_prompt = requests.iter().filter(|request| request.contains(prompt));
        assert!(with_prompt.count() <= 1, "{requests:#?}");
    }
}

#[test]
fn an_unchanged_recording_is_followed_to_its_end() {
    for is_codex in [false, true] {
        let CodecOutput { lines, events, .. } = replay(recording(is_codex), &[]);
        assert_eq!(lines.len(), recording(is_codex).written.len());
        let requests: Vec<String> = lines
            .iter()
            .filter_map(|line| billed_content(&line.parse().unwrap()))
            .collect();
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
    #![proptest_config(crate::fixed_cases(100))]

    #[test]
    fn nothing_that_claude_code_says_makes_its_codec_repeat_a_request(mutations in mutations()) {
        assert_no_repeated_request(false, &mutations);
    }

    #[test]
    fn nothing_that_codex_says_makes_its_codec_repeat_a_request(mutations in mutations()) {
        assert_no_repeated_request(true, &mutations);
    }
}
