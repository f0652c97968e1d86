//! The title, folder, branch, model and usage that the fast scan finds in a transcript.

use std::path::Path;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_agents::{Agent, EntryFilter, FileSummary};
use smoor_core::Ledger;
use smoor_core::session::{Facts, FactsUpdate};
use smoor_core::warm::BillingTerms;
use smoor_testkit::Transcript;

use crate::{HOME, claude};

fn summarize(transcript: &Transcript) -> FileSummary {
    summarize_text(transcript, &transcript.text(), None)
}

/// Scans `text` as if it were all or part of the file of `transcript`.
fn summarize_text(transcript: &Transcript, text: &str, reader_state: Option<&str>) -> FileSummary {
    claude()
        .reader()
        .summarize(
            &Path::new(HOME).join(transcript.relative_path()),
            &mut text.as_bytes(),
            reader_state,
        )
        .unwrap()
}

fn title(transcript: &Transcript) -> String {
    facts(&summarize(transcript)).title.unwrap()
}

fn facts(summary: &FileSummary) -> Facts {
    let [(_, FactsUpdate::Transcript(facts))] = &summary.findings[..] else {
        panic!("{summary:?}")
    };
    facts.clone()
}

#[test]
fn the_users_own_title_beats_a_generated_one_which_beats_the_first_prompt() {
    let transcript = Transcript::of("/shop", &["<command-name>/model</command-name>"]);
    assert_eq!(title(&transcript), "/model");
    let transcript = transcript
        .prompt("<system-reminder>context</system-reminder>")
        .turn("fix\nit")
        .turn("more");
    assert_eq!(title(&transcript), "fix it");
    let generated = json!({"type": "ai-title", "aiTitle": "Generated"});
    let transcript = transcript.line(&generated);
    assert_eq!(title(&transcript), "Generated");
    assert_eq!(
        title(
            &transcript
                .line(json!({"type": "custom-title", "customTitle": "Mine"}))
                .line(generated)
        ),
        "Mine"
    );
}

#[test]
fn the_command_that_cleared_the_previous_conversation_is_not_the_title() {
    let clear = "<command-name>/clear</command-name>\n<command-message>clear</command-message>\n\
                 <command-args></command-args>";
    let transcript = Transcript::new("/shop").prompt(clear);
    assert_eq!(facts(&summarize(&transcript)).title, None);
    assert_eq!(title(&transcript.turn("fix it")), "fix it");
}

#[test]
fn a_summary_of_another_session_is_not_the_title() {
    let summary = json!({"type": "summary", "summary": "Another", "leafUuid": "elsewhere"});
    assert_eq!(
        title(&Transcript::new("/shop").line(summary).turn("one")),
        "one"
    );
}

#[test]
fn the_folder_is_the_one_that_the_session_was_launched_in() {
    let wandering = Transcript::of("/my-shop", &["one", "two"])
        .edited("\"one\"", |record| record["cwd"] = "/forked/from".into())
        .edited("TWO", |record| record["cwd"] = "/my-shop/src".into());
    assert_eq!(
        facts(&summarize(&wandering)).folder,
        Some("/my-shop".into())
    );
}

#[test]
fn a_line_that_claude_code_wrote_itself_does_not_name_the_model() {
    let transcript = Transcript::of("/shop", &["one", "two"]).edited("TWO", |record| {
        record["message"]["model"] = "<synthetic>".into()
    });
    assert_eq!(
        facts(&summarize(&transcript)).model.as_deref(),
        Some(Transcript::MODEL)
    );
}

#[test]
fn a_scan_that_is_continued_from_any_byte_matches_a_single_scan() {
    let transcript = Transcript::of("/shop", &["one"])
        .prompt("two")
        .call("r", "a")
        .call("r", "b")
        .result("a");
    let totals = |summaries: &[&FileSummary]| -> Vec<_> {
        let mut ledger = Ledger::new(BillingTerms::default(), 0);
        for summary in summaries {
            ledger.add(&summary.usage);
        }
        let lines = ledger.lines(|_| true, Some);
        lines.iter().map(|line| (line.slot, line.total)).collect()
    };
    let (text, at_once) = (transcript.text(), summarize(&transcript));
    for cut in 0..text.len() {
        let first = summarize_text(&transcript, &text[..cut], None);
        let rest = summarize_text(
            &transcript,
            &text[first.consumed as usize..],
            Some(&first.reader_state),
        );
        assert_eq!(
            (facts(&rest), totals(&[&first, &rest])),
            (facts(&at_once), totals(&[&at_once])),
            "cut at {cut}"
        );
    }
}

#[test]
fn the_summary_at_the_start_of_a_compacted_fork_is_not_the_title() {
    assert_eq!(
        title(
            &Transcript::new("/shop")
                .compaction("so far", &[])
                .turn("one")
        ),
        "one"
    );
}

#[test]
fn the_branch_is_that_of_the_last_message_and_not_of_the_last_tool_result() {
    let transcript = Transcript::of("/shop", &["one"]).call("r", "a").result("a");
    let (early, all) = (transcript.text(), transcript.clone().turn("two").text());
    let text = early.clone() + &all[early.len()..].replace("\"main\"", "\"feature\"");
    assert_eq!(
        facts(&summarize_text(&transcript, &text, None))
            .branch
            .as_deref(),
        Some("feature")
    );
}

#[test]
fn a_corrupt_line_is_reported_if_it_has_usage_and_is_no_longer_being_written() {
    let transcript = Transcript::of("/shop", &["one"]);
    let ends = ["{\"usage\":{\"in\n", "{\"usage\":{\"in", "{\"type\":\"us\n"];
    assert_eq!(
        ends.map(|end| summarize_text(&transcript, &(transcript.text() + end), None).skipped_line),
        [true, false, false]
    );
}

/// The session's folder, and whether the session has moved. Also asserts that neither depends on
/// where an earlier scan stopped.
fn folder_and_move(transcript: &Transcript) -> (String, bool) {
    let (text, at_once) = (transcript.text(), facts(&summarize(transcript)));
    for (end, _) in text.match_indices('\n') {
        let reader_state = summarize_text(transcript, &text[..=end], None).reader_state;
        assert_eq!(
            facts(&summarize_text(
                transcript,
                &text[end + 1..],
                Some(&reader_state)
            ))
            .folder_history,
            at_once.folder_history
        );
    }
    (
        at_once.folder.as_ref().unwrap().display().to_string(),
        at_once.moved_at().is_some(),
    )
}

#[test]
fn a_cd_in_the_shell_is_not_a_move() {
    let by_tool = Transcript::new("/shop")
        .prompt("one")
        .call("r", "cd")
        .working_in("/shop/src")
        .result("cd");
    let by_user = Transcript::of("/shop", &["one"])
        .working_in("/shop/src")
        .prompt("<bash-input>z src</bash-input>");
    for transcript in [
        by_tool.clone().reply("done").turn("two"),
        by_tool.turn("interrupting"),
        by_user.turn("two"),
    ] {
        assert_eq!(folder_and_move(&transcript), ("/shop".into(), false));
        assert_eq!(
            folder_and_move(&transcript.working_in("/shop").turn("resumed")),
            ("/shop".into(), false)
        );
    }
}

#[test]
fn a_resume_in_another_folder_is_a_move_whatever_it_begins_with() {
    let interrupted = Transcript::new("/shop")
        .prompt("one")
        .call("r", "a")
        .result("a")
        .working_in("/store");
    let synthetic_reply = json!({
        "type": "assistant",
        "message": {"role": "assistant", "model": "<synthetic>", "content": []},
    });
    for start in [
        interrupted.clone(),
        interrupted.clone().link(json!({"type": "attachment"})),
        interrupted.clone().link(synthetic_reply),
        interrupted.prompt("<bash-input>ls</bash-input>"),
    ] {
        let moved = start
            .prompt("two")
            .call("s", "cd")
            .working_in("/store/src")
            .result("cd")
            .turn("three");
        assert_eq!(folder_and_move(&moved), ("/store".into(), true));
    }
}

#[test]
fn an_image_is_left_out_of_search_but_a_message_with_the_words_of_its_label_is_not() {
    let content = json!([{"type": "image", "source": {}}]);
    let transcript = Transcript::new("/shop")
        .link(json!({"type": "user", "message": {"content": content}}))
        .turn("Attached image");
    let mut texts = Vec::new();
    claude()
        .reader()
        .read_entries(
            &mut transcript.text().as_bytes(),
            EntryFilter::Searchable,
            &mut |entry| texts.push(entry.text),
        )
        .unwrap();
    assert_eq!(texts, ["Attached image", "ATTACHED IMAGE"]);
}

#[test]
fn an_image_is_the_title_only_until_the_user_writes_something() {
    let content = json!([{"type": "text", "text": "[Image #1]"}, {"type": "image", "source": {}}]);
    let transcript =
        Transcript::new("/shop").link(json!({"type": "user", "message": {"content": content}}));
    assert_eq!(title(&transcript), "Attached image");
    assert_eq!(
        title(&transcript.turn("[Image #2] why is it red?")),
        "why is it red?"
    );
}

#[test]
fn an_api_error_is_the_turns_failure_until_the_next_message() {
    let failed = Transcript::of("/shop", &["one"]).edited("ONE", |record| {
        record["message"]["model"] = "<synthetic>".into();
        record["isApiErrorMessage"] = true.into();
        record["error"] = "rate_limit".into();
    });
    let failure = facts(&summarize(&failed)).turn_failure.unwrap();
    assert_eq!(
        (failure.message.as_str(), failure.is_usage_limit),
        ("ONE", true)
    );
    assert_eq!(facts(&summarize(&failed.turn("two"))).turn_failure, None);
}

/// Checks the JSON field names of the state that one scan passes to the next. That state is stored
/// in the database, so a renamed field would make the next scan fail or forget.
#[test]
fn the_reader_state_keeps_the_field_names_of_version_0_1_0() {
    let summary = summarize(&Transcript::of("/shop", &["one"]));
    let state: Value = summary.reader_state.parse().unwrap();
    let field_names = |object: &Value| {
        let fields = object.as_object().unwrap();
        let mut names: Vec<&str> = fields.keys().map(String::as_str).collect();
        names.sort_unstable();
        names.join(" ")
    };
    // `answered_at` is newer than 0.1.0, and is optional.
    assert_eq!(
        field_names(&state["facts"]),
        "answered_at begun branch ends_at folders last_aside last_message model session summaries \
         title"
    );
    assert_eq!(
        field_names(&state["facts"]["folders"]),
        "has_seen_project history shell_folder"
    );
    assert_eq!(field_names(&state["usage"]), "called keys responses");
}
