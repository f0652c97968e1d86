//! Titles, folders and usage, as the fast pass reads them.

use std::path::Path;

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_agents::{Agent, Digest};
use smoor_core::Tokens;
use smoor_testkit::Transcript;

use crate::claude;

fn digest(transcript: &Transcript) -> Digest {
    read(transcript, &transcript.text(), None)
}

fn read(transcript: &Transcript, text: &str, memo: Option<&str>) -> Digest {
    claude().digest(&Path::new("/home/u/.claude").join(transcript.place()), &mut text.as_bytes(), memo).unwrap()
}

fn title(transcript: &Transcript) -> String {
    digest(transcript).facts.title.unwrap()
}

#[test]
fn the_users_own_title_beats_a_generated_one_which_beats_the_first_prompt() {
    let transcript = Transcript::of("/shop", &["<command-name>/model</command-name>"]);
    assert_eq!(title(&transcript), "/model");
    let transcript = transcript.prompt("<system-reminder>context</system-reminder>").turn("fix\nit").turn("more");
    assert_eq!(title(&transcript), "fix it");
    let generated = json!({"type": "ai-title", "aiTitle": "Generated"});
    let transcript = transcript.line(&generated);
    assert_eq!(title(&transcript), "Generated");
    assert_eq!(title(&transcript.line(json!({"type": "custom-title", "customTitle": "Mine"})).line(generated)), "Mine");
}

#[test]
fn a_summary_of_another_session_is_no_title() {
    let summary = json!({"type": "summary", "summary": "Another", "leafUuid": "elsewhere"});
    assert_eq!(title(&Transcript::new("/shop").line(summary).turn("one")), "one");
}

#[test]
fn the_folder_is_the_one_that_the_session_was_launched_in() {
    let wandering = Transcript::of("/my-shop", &["one", "two"])
        .edited("\"one\"", |it| it["cwd"] = "/forked/from".into())
        .edited("TWO", |it| it["cwd"] = "/my-shop/src".into());
    assert_eq!(digest(&wandering).facts.folder, Some("/my-shop".into()));
}

#[test]
fn cache_writes_are_split_by_lifetime_and_an_unknown_one_is_five_minutes() {
    let usage = json!({
        "input_tokens": 1, "output_tokens": 2, "cache_read_input_tokens": 3, "cache_creation_input_tokens": 10,
        "cache_creation": {"ephemeral_1h_input_tokens": 6},
    });
    let transcript = Transcript::of("/shop", &["one"]).edited("ONE", |it| it["message"]["usage"] = usage);
    let tokens = Tokens { input: 1, output: 2, cache_read: 3, cache_write_5m: 4, cache_write_1h: 6 };
    assert_eq!(digest(&transcript).responses[0].tokens, tokens);
}

#[test]
fn a_line_that_claude_code_wrote_itself_is_no_response() {
    let transcript =
        Transcript::of("/shop", &["one", "two"]).edited("TWO", |it| it["message"]["model"] = "<synthetic>".into());
    let Digest { facts, responses, .. } = digest(&transcript);
    assert_eq!((responses.len(), facts.model.as_deref()), (1, Some(Transcript::MODEL)));
}

#[test]
fn reading_on_from_any_byte_gives_what_one_reading_gives() {
    let transcript = Transcript::of("/shop", &["one"]).prompt("two").call("r", "a").call("r", "b");
    let (text, whole) = (transcript.text(), digest(&transcript));
    for cut in 0..text.len() {
        let first = read(&transcript, &text[..cut], None);
        let rest = read(&transcript, &text[first.consumed as usize..], Some(&first.memo));
        let mut responses = [first.responses, rest.responses].concat();
        responses.dedup();
        assert_eq!((&rest.facts, &responses), (&whole.facts, &whole.responses), "cut at {cut}");
    }
}
