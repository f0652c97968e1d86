//! What the reader of rollouts passes on to titles, logs and the search index.

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_agents::{Agent, Codex, EntryFilter};
use smoor_core::Message;
use smoor_core::conversation::{Detail, Entry, Rejection};
use smoor_core::session::FactsUpdate;
use smoor_testkit::Rollout;

fn codex() -> Codex {
    Codex::new("/home/u/.codex".into(), None)
}

/// Builds a rollout whose only message is an image.
fn with_image() -> Rollout {
    let content = json!([{"type": "input_image", "image_url": "data:image/png;base64,"}]);
    Rollout::new("/shop").line(
        "response_item",
        json!({"type": "message", "role": "user", "content": content}),
    )
}

fn title(rollout: &Rollout) -> String {
    let summary = codex()
        .reader()
        .summarize(
            &rollout.relative_path(),
            &mut rollout.text().as_bytes(),
            None,
        )
        .unwrap();
    let [(_, FactsUpdate::Transcript(facts))] = &summary.findings[..] else {
        panic!("{summary:?}")
    };
    facts.title.clone().unwrap()
}

#[test]
fn an_image_is_the_title_only_until_the_user_writes_something() {
    assert_eq!(title(&with_image()), Message::IMAGE_LABEL);
    let asked = with_image().message("user", "why is it red?");
    assert_eq!(title(&asked), "why is it red?");
}

#[test]
fn a_message_with_the_words_of_an_images_label_is_text() {
    let rollout = with_image()
        .message("user", Message::IMAGE_LABEL)
        .message("user", "later");
    assert_eq!(title(&rollout), Message::IMAGE_LABEL);

    let mut texts = Vec::new();
    codex()
        .reader()
        .read_entries(
            &mut rollout.text().as_bytes(),
            EntryFilter::Searchable,
            &mut |entry| texts.push(entry.text),
        )
        .unwrap();
    assert_eq!(texts, [Message::IMAGE_LABEL, "later"]);
}

#[test]
fn an_interrupted_request_for_access_is_denied_in_either_of_codexs_wordings() {
    for output in [
        "aborted by user after 0.1s",
        "request_permissions was cancelled before receiving a response",
    ] {
        let call = json!({"type": "function_call", "name": "request_permissions",
                          "call_id": "c", "arguments": "{}"});
        let result = json!({"type": "function_call_output", "call_id": "c", "output": output});
        let rollout = Rollout::new("/shop")
            .line("response_item", call)
            .line("response_item", result);
        let mut rejections = Vec::new();
        let mut collect = |entry: Entry| {
            if let Some(Detail::Outcome(outcome)) = entry.detail {
                rejections.push(outcome.rejection);
            }
        };
        codex()
            .reader()
            .read_entries(
                &mut rollout.text().as_bytes(),
                EntryFilter::Conversation,
                &mut collect,
            )
            .unwrap();
        assert_eq!(rejections, [Some(Rejection::Denied)], "{output}");
    }
}
