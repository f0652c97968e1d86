//! Opening a search hit, Find, and the keys that move through a long conversation.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_testkit::{Reply, Transcript, Window, poll_until};

use super::conversation::is_in_view;
use super::{ENTER, ESCAPE, open_session, wait_until_true};
use crate::rig::Rig;

/// Ctrl+F, followed by the code that releases modifier keys.
const FIND: &str = "\u{e009}f\u{e000}";
const HOME: &str = "\u{e011}";
const END: &str = "\u{e010}";

/// Waits until the current match can be seen on the screen, and is followed by the text `after`.
/// Returns the match's text.
async fn sees_current_match(window: &Window, after: &str) -> String {
    let script = "const [range] = CSS.highlights.get('find-current') ?? [];
        const box = range?.getClientRects()[0];
        if (!box) return null;
        const onTop = document.elementFromPoint(box.left + 1, box.top + box.height / 2);
        const rest = range.cloneRange();
        rest.collapse();
        rest.setEndAfter(range.endContainer.parentElement.closest('[data-text]'));
        const isSeen = onTop?.contains(range.startContainer);
        return isSeen && rest.toString().startsWith(arguments[0]) ? range.toString() : null";
    poll_until(&format!("the match before {after:?}"), async || {
        window
            .run(script, [after])
            .await
            .as_str()
            .map(str::to_owned)
    })
    .await
}

fn call(id: &str, tool: &str, input: Value) -> Value {
    json!([{"type": "tool_use", "id": id, "name": tool, "input": input}])
}

fn with_turns(transcript: Transcript, name: &str, count: usize) -> Transcript {
    (0..count).fold(transcript, |all, number| {
        all.turn(&format!("{name} {number}."))
    })
}

fn with_commands(transcript: Transcript, name: &str) -> Transcript {
    (0..3).fold(transcript, |all, number| {
        let id = format!("{name}{number}");
        all.call(&id, &id).result(&id)
    })
}

/// Saves a long conversation that has "walrus" in each kind of place, numbered from 1 to 8.
fn save_walruses(rig: &Rig) -> Transcript {
    let long_output = format!("{}walrus 4\n{}", "line\n".repeat(300), "line\n".repeat(300));
    let result = json!([{"type": "tool_result", "tool_use_id": "cat", "content": long_output}]);
    let start = with_turns(Transcript::new(&rig.project), "early", 100).reply(&format!(
        "wal**rus** 1 and [a link](https://walrus.example)\n\n{}walrus 2",
        "The mathematics of the source.\n\n".repeat(100)
    ));
    let transcript = with_commands(start, "own")
        .reply_line(
            "cat",
            call("cat", "Bash", json!({"command": "cat Walrus 3"})),
        )
        .link(json!({"type": "user", "message": {"role": "user", "content": result}}))
        .reply_line(
            "sub",
            call(
                "sub",
                "Agent",
                json!({"description": "part", "prompt": "go"}),
            ),
        )
        .result("sub");
    let write = json!({"file_path": "a.rs", "content": "let a = 1; // walrus 7, walrus 8"});
    let transcript =
        with_turns(transcript, "middle", 400).reply_line("w", call("w", "Write", write));
    let transcript = with_turns(transcript.result("w"), "late", 400);
    rig.home.save(&transcript);

    let command = json!({"command": "echo the source of much of walrus 5"});
    let subagent = with_commands(Transcript::new(&rig.project), "nested")
        .reply_line("echo", call("echo", "Bash", command))
        .result("echo");
    let subagent = with_turns(subagent, "aside", 70).reply("walrus 6");
    let folder = rig
        .home
        .transcript(transcript.id())
        .with_extension("")
        .join("subagents");
    rig.home.write(
        folder.join("agent-x.jsonl"),
        subagent.text().replace(subagent.id(), transcript.id()),
    );
    rig.home
        .write(folder.join("agent-x.meta.json"), r#"{"toolUseId": "sub"}"#);
    transcript
}

#[tokio::test]
async fn enter_opens_the_hit_of_the_new_query_with_its_phrase_in_view_and_nothing_else_marked() {
    let mut rig = Rig::new().await;
    save_walruses(&rig);
    rig.save_transcript(&["the source of much ado"]);
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    rig.sync().await;
    window
        .type_into("input[name=search]", "the source of much")
        .await;
    window.shows("[data-hit]:first-of-type", "much ado").await;

    window.press(&format!(" of{ENTER}")).await;
    assert_eq!(
        sees_current_match(&window, " walrus 5").await,
        "the source of much of"
    );
    window.shows("[role=search]", "1 of 1").await;
    let other_marks = "return CSS.highlights.get('find-match').size";
    assert_eq!(window.run(other_marks, []).await, 0);
}

#[tokio::test]
async fn find_shows_every_match_that_it_counts_and_home_and_end_reach_the_ends() {
    let mut rig = Rig::new().await;
    let transcript = save_walruses(&rig);
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window.shows("[data-session]", "early 0.").await;
    open_session(&window, transcript.id()).await;
    wait_until_true(&window, &is_in_view("LATE 399.")).await;

    window.type_into("[role=log]", FIND).await;
    window.type_into("input[name=find]", "walrus").await;
    for number in (1..=8).rev().chain([8]) {
        window
            .shows("[role=search]", &format!("{number} of 8"))
            .await;
        sees_current_match(&window, &format!(" {number}")).await;
        window.press(ENTER).await;
    }
    rig.home.save(&transcript.reply("walrus 9"));
    window.shows("[role=search]", "7 of 9").await;
    window.click("[aria-label='Later match']", "").await;
    sees_current_match(&window, " 8").await;

    window.press(ESCAPE).await;
    wait_until_true(&window, "CSS.highlights.get('find-current').size === 0").await;
    assert_eq!(window.texts("input[name=find]").await, [""; 0]);
    window.press(HOME).await;
    wait_until_true(&window, &is_in_view("early 0.")).await;
    window.press(END).await;
    wait_until_true(&window, &is_in_view("walrus 9")).await;
}

#[tokio::test]
async fn each_pane_has_its_own_find_and_escape_closes_it_without_stopping_the_turn() {
    let mut rig = Rig::new().await;
    let other = Transcript::of(&rig.project, &["make a seal"]);
    rig.home.save(&other);
    let new_file = Reply::new_file("claude", &rig.project.join("new"), "text");
    rig.model.on("make it", new_file);
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    let asking = rig
        .session(&["new", "--agent", "claude", "--wait", "make it"])
        .await;
    window.shows("[data-session]", "make a seal").await;
    let [left, right] = [other.id(), asking.id.as_str()].map(|id| format!("[data-page='{id}']"));
    let panes = format!("#/session/{}/right/{}", other.id(), asking.id);
    window.run("location.hash = arguments[0]", [&panes]).await;

    for (pane, text, status) in [(&left, "seal", "2 of 2"), (&right, "make it", "1 of 1")] {
        window
            .click(&format!("{pane} [data-role=user]"), "make")
            .await;
        window.press(FIND).await;
        window
            .type_into(&format!("{pane} input[name=find]"), text)
            .await;
        window.shows(&format!("{pane} [role=search]"), status).await;
    }
    wait_until_true(&window, "CSS.highlights.get('find-current').size === 2").await;

    window
        .click(&format!("{right} [aria-label='Earlier match']"), "")
        .await;
    window.press(ESCAPE).await;
    wait_until_true(&window, "CSS.highlights.get('find-current').size === 1").await;
    window
        .shows(&format!("{left} [role=search]"), "2 of 2")
        .await;
    rig.session(&["answer", asking.id.as_str(), "--wait", "allow"])
        .await;
    assert!(rig.project.join("new").exists());
}
