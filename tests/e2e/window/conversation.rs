//! The conversation view, with long, unusual and malicious transcripts.

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_testkit::{Reply, Rollout, Transcript, poll_until};
use tokio::net::TcpListener;

use super::{ENTER, open_session, wait_until_true};
use crate::rig::{Rig, assert_says};

/// Ctrl+F, followed by the code that releases modifier keys.
const FIND: &str = "\u{e009}f\u{e000}";
const PAGE_UP: &str = "\u{e00e}";

/// Returns a JavaScript expression that is true while a row with this text is in the viewport.
pub(super) fn is_in_view(text: &str) -> String {
    format!(
        "[...document.querySelectorAll('[data-role]')].some((row) => {{
            const box = row.getBoundingClientRect();
            const view = document.querySelector('[role=log]').getBoundingClientRect();
            return row.innerText.includes('{text}')
                && box.top < view.bottom && box.bottom > view.top;
        }})"
    )
}

#[tokio::test]
async fn markup_escapes_and_overrides_stay_text_and_load_nothing() {
    let mut rig = Rig::new().await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let remote = format!("http://{}/a.png", listener.local_addr().unwrap());
    let malicious = format!(
        "<script>window.ran = 1</script><img src={remote} onerror=window.ran=1> \
         \u{1b}[2J \u{202e}gnp.exe"
    );
    let reply = format!(
        "{malicious}\n\n![i]({remote}) [j](javascript:window.ran=1) [f](file:///etc/passwd) \
         &#x202e; [web](https://example.com/)\n```<b>\nx\n```"
    );
    let calls = json!([
        {"type": "tool_use", "id": "a", "name": "Bash", "input": {"command": malicious}},
        {"type": "tool_use", "id": "b", "name": "Write",
         "input": {"file_path": malicious, "content": malicious}},
        {"type": "image", "source": {"type": "url", "url": remote}},
        {"type": "image",
         "source": {"type": "base64", "media_type": "image/svg+xml", "data": "PHN2Zy8+"}},
    ]);
    let transcript = Transcript::new(&rig.project)
        .prompt(&malicious)
        .reply(&reply)
        .reply_line("r", calls)
        .result("a")
        .result("b");
    rig.home.save(&transcript);
    rig.home.script("bin/xdg-open", "echo \"$1\" > ~/opened");
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window.shows("[data-session] a", "<script>").await;
    open_session(&window, transcript.id()).await;
    for place in [
        "[data-role=user]",
        "[data-role=assistant]",
        "[data-role=tool_call]",
        "[data-diff]",
        "[data-facts=files]",
    ] {
        window.shows(place, "‹U+202E›gnp.exe").await;
    }
    assert_says(
        &window.shows("[data-role=assistant]", "<script>").await,
        &["␛[2J", "javascript:", "file:///etc/passwd"],
    );
    let found = "return [window.ran ?? 0, /[\\x1b\\u202e]/.test(document.body.textContent),
                 document.querySelectorAll('main :is(script, img, [onerror])').length,
        [...document.querySelectorAll('[role=log] a')]
            .map((link) => link.protocol).filter((scheme) => !scheme.startsWith('http'))]";
    assert_eq!(window.run(found, []).await, json!([0, false, 0, []]));

    window.click("[role=log] a", "web").await;
    let opened = async || {
        std::fs::read_to_string(rig.home.path("opened"))
            .ok()
            .filter(|url| url == "https://example.com/\n")
    };
    poll_until("the browser", opened).await;
    window.shows("[data-role=user]", "<script>").await;
    assert!(
        futures_util::FutureExt::now_or_never(listener.accept()).is_none(),
        "something was loaded"
    );
}

#[tokio::test]
async fn a_huge_result_a_line_with_no_spaces_and_unknown_records_do_not_break_the_view() {
    let mut rig = Rig::new().await;
    let result =
        json!([{"type": "tool_result", "tool_use_id": "big", "content": "x".repeat(20 << 20)}]);
    let transcript = Transcript::new(&rig.project)
        .prompt("first")
        .call("r", "big")
        .link(json!({"type": "user", "message": {"role": "user", "content": result}}))
        .line(json!({"type": "novelty", "message": 7}))
        .line("rubbish")
        .reply_line(
            "s",
            json!([{"type": "hologram"}, {"type": "thinking", "thinking": "pondering"}]),
        )
        .reply(&"w".repeat(1_000))
        .turn("last");
    rig.home.save(&transcript);
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window.shows("[data-session]", "first").await;
    open_session(&window, transcript.id()).await;
    window.shows("[data-role=assistant]", "LAST").await;
    window
        .click("[data-role=thinking] button", "Thinking")
        .await;
    window.shows("[data-role=thinking]", "pondering").await;
    window
        .click("[data-role=tool_call] button", "run big")
        .await;
    window
        .shows("[data-role=tool_result]", "more bytes are not shown")
        .await;
    let nothing_overflows = "[...document.querySelectorAll('[data-role]')]
        .every((row) => row.scrollWidth <= row.clientWidth)";
    wait_until_true(&window, nothing_overflows).await;
}

#[tokio::test]
async fn a_hit_opens_at_its_message_and_a_find_goes_through_all_of_a_long_conversation() {
    let mut rig = Rig::new().await;
    let prompt = |number| match number {
        40 => "the walrus was first".to_owned(),
        700 => "feed the walrus some herring".to_owned(),
        _ => format!("prompt {number}."),
    };
    let rollout = (0..1_500).fold(Rollout::new(&rig.project), |rollout, number| {
        rollout
            .message("user", &prompt(number))
            .message("assistant", "ok")
    });
    rig.home.save_rollout(&rollout);
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    rig.sync().await;
    window
        .type_into("input[name=search]", "walrus herring")
        .await;
    window.click("[data-hit]", "herring").await;
    wait_until_true(&window, &is_in_view("some herring")).await;
    window.shows("[role=search]", "1 of 1").await;
    // The field opens with the hit's word selected, so typing replaces that word.
    window.press("walrus").await;
    window.shows("[role=search]", "2 of 2").await;
    window.type_into("input[name=find]", ENTER).await;
    wait_until_true(&window, &is_in_view("was first")).await;

    window.click("button", "Jump to latest").await;
    wait_until_true(&window, &is_in_view("prompt 1499.")).await;
    window.type_into("[role=log]", FIND).await;
    window.type_into("input[name=find]", "!").await;
    window.shows("[role=search]", "No matches").await;
    assert!(
        window.texts("[data-role]").await.len() < 100,
        "only the rows in view are drawn"
    );
    assert_eq!(rig.status().await.pool.used, 0);
}

#[tokio::test]
async fn new_entries_are_followed_only_at_the_end_and_scrolling_up_loads_earlier_pages() {
    let mut rig = Rig::new().await;
    let transcript = (0..200).fold(Transcript::new(&rig.project), |all, number| {
        all.turn(&format!("turn {number}."))
    });
    rig.home.save(&transcript);
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window.shows("[data-session]", "turn 0.").await;
    open_session(&window, transcript.id()).await;
    wait_until_true(&window, &is_in_view("TURN 199.")).await;
    let transcript = transcript.turn("followed");
    rig.home.save(&transcript);
    wait_until_true(&window, &is_in_view("FOLLOWED")).await;

    let went_up = async || {
        window.type_into("[role=log]", PAGE_UP).await;
        let numbers = window.texts("[data-role=user]").await;
        numbers
            .iter()
            .filter_map(|text| {
                text.strip_prefix("turn ")?
                    .trim_end_matches('.')
                    .parse::<u32>()
                    .ok()
            })
            .find(|&number| number < 120)
    };
    poll_until("an earlier page", went_up).await;
    rig.home.save(&transcript.turn("unfollowed"));
    window.shows("aside", "$8.89").await;
    assert_eq!(
        window
            .run(&format!("return {}", is_in_view("UNFOLLOWED")), [])
            .await,
        false
    );
    window.click("button", "Jump to latest").await;
    wait_until_true(&window, &is_in_view("UNFOLLOWED")).await;
}

#[tokio::test]
async fn a_run_of_calls_folds_and_a_diff_has_the_files_line_numbers_and_syntax_colour() {
    let mut rig = Rig::new().await;
    let file = rig.project.join("cart.rs");
    let call = |id: &str, tool: &str, input| json!([{"type": "tool_use", "id": id, "name": tool, "input": input}]);
    let result = |id: &str, is_error: bool, details| {
        let block = json!({"type": "tool_result", "tool_use_id": id, "content": "said", "is_error": is_error});
        json!({"type": "user", "message": {"role": "user", "content": [block]}, "toolUseResult": details})
    };
    let edit = json!({"file_path": file, "old_string": "let a = 1;", "new_string": "let a = 2;"});
    let hunk =
        json!({"oldStart": 40, "newStart": 40, "lines": [" // sum", "-let a = 1;", "+let a = 2;"]});
    let report =
        "<local-command-stdout>## Context Usage\n\n| a |\n|---|\n| **b** |</local-command-stdout>";
    let transcript = Transcript::new(&rig.project)
        .at("2020-03-01T12:00:00Z".parse().unwrap())
        .prompt("fix it")
        .reply_line("1", call("read", "Read", json!({"file_path": file})))
        .result("read")
        .call("2", "broken")
        .link(result("broken", true, json!({})))
        .reply_line("3", call("placed", "Edit", edit.clone()))
        .link(result(
            "placed",
            false,
            json!({"filePath": file, "structuredPatch": [hunk]}),
        ))
        .reply_line("4", call("unplaced", "Edit", edit))
        .result("unplaced")
        .call("5", "tests")
        .result("tests")
        .link(json!({"type": "system", "subtype": "local_command", "content": report}));
    rig.home.save(&transcript);
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window.shows("[data-session]", "fix it").await;
    open_session(&window, transcript.id()).await;
    window.shows("[data-turn]", "Mar 2020").await;
    window.shows("[data-role=notice] td strong", "b").await;

    let summary = "5 tool calls: read 1 file, ran 1 command, edited 1 file · 1 failed";
    window.shows("[data-run] > button", summary).await;
    let calls = window.texts("[data-role=tool_call]").await;
    assert_eq!(calls.len(), 1);
    assert_says(&calls[0], &["run broken", "Failed"]);

    window.click("[data-run] > button", summary).await;
    window.shows("[data-diff] .hljs-keyword", "let").await;
    let numbers = "return [...document.querySelectorAll('[data-diff]')].map((diff) =>
        [...diff.querySelectorAll('[data-line]')].map((line) => line.dataset.line))";
    assert_eq!(
        window.run(numbers, []).await,
        json!([["40", "41", "41"], []])
    );
}

#[tokio::test]
async fn codexs_question_is_shown_with_its_answer_and_its_patch_with_the_reported_line_numbers() {
    let mut rig = Rig::with_codex().await;
    let file = rig.project.join("list.txt");
    std::fs::write(&file, format!("{}old\n", "same\n".repeat(20))).unwrap();
    let options =
        json!([{"label": "Red", "description": "warm"}, {"label": "Blue", "description": "cold"}]);
    let question =
        json!({"id": "c", "header": "Colour", "question": "Which colour?", "options": options});
    let patch = format!(
        "*** Begin Patch\n*** Update File: {}\n@@\n-old\n+new\n*** End Patch",
        file.display()
    );
    rig.model.on(
        "ask",
        Reply::call("request_user_input", json!({"questions": [question]})),
    );
    rig.model
        .on("patch", Reply::script("apply_patch", json!(patch)));
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    let new = ["new", "--agent", "codex", "--wait"];
    let asking = rig
        .session(&[&new[..], &["--permission-mode", "plan", "ask"]].concat())
        .await;
    rig.session(&["answer", asking.id.as_str(), "--wait", "Blue"])
        .await;
    open_session(&window, asking.id.as_str()).await;
    let call = window.shows("[data-role=tool_call]", "Answer: Blue").await;
    assert_says(&call, &["Which colour?", "Red: warm"]);

    let patching = rig.session(&[&new[..], &["patch"]].concat()).await;
    open_session(&window, patching.id.as_str()).await;
    window
        .shows("[data-role=tool_call] [data-line='21']", "+new")
        .await;
}
