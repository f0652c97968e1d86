//! Answering prompts by key and from cards, and the guards against answering the wrong one.

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_testkit::{Reply, Window, poll_until};

use super::{CONTROL, ENTER, ESCAPE, TAB, card, open_session, wait_until_true};
use crate::rig::Rig;

/// Presses Ctrl+J, and waits until the answer keys, such as Y and N, act on the prompt inside
/// `scope`.
async fn go_to_prompt(window: &Window, scope: &str) {
    window.press(&format!("{CONTROL}j")).await;
    window
        .shows(&format!("{scope} [data-prompt] kbd"), "N")
        .await;
}

async fn wait_for_allow(window: &Window) {
    window.shows("[data-prompt] [data-allow]:enabled", "").await;
}

async fn wait_until_answered(rig: &Rig, id: &str) {
    rig.wait_for_session(id, |session| session.prompts.is_empty() && !session.in_turn)
        .await;
}

async fn field_value(window: &Window, selector: &str) -> String {
    window.shows(selector, "").await;
    let script = "return document.querySelector(arguments[0]).value";
    serde_json::from_value(window.run(script, [selector]).await).unwrap()
}

/// Starts a session in a permission mode, and has it ask for what `reply` returns.
async fn blocked(rig: &Rig, agent: &str, mode: &str, reply: impl FnOnce() -> Reply) -> String {
    let new = ["new", "--agent", agent, "--permission-mode", mode];
    let session = rig
        .session(&[&new[..], &["--wait", "begin"]].concat())
        .await;
    let id = session.id.to_string();
    rig.model.on(&id, reply());
    rig.send(&id, &id).await;
    rig.wait_for_session(&id, |session| !session.prompts.is_empty())
        .await;
    id
}

#[tokio::test]
async fn ten_blocked_sessions_take_twenty_keys() {
    let mut rig = Rig::with_codex().await;
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    let mut round = Vec::new();
    for (agent, mode) in [("claude", "default"), ("codex", "read-only")] {
        let touch = |name| Reply::command(agent, &format!("touch {agent}-{name}"));
        let edit = || Reply::new_file(agent, &rig.project.join(format!("{agent}-edit")), "hello");
        let question = || Reply::question(agent, "Which colour?", ["Red", "Teal"]);
        round.extend([
            (blocked(&rig, agent, mode, || touch("yes")).await, "y"),
            (blocked(&rig, agent, mode, || touch("no")).await, "n"),
            (blocked(&rig, agent, mode, edit).await, "y"),
            (blocked(&rig, agent, mode, question).await, "2"),
            (blocked(&rig, agent, "plan", || rig.plan(agent)).await, "y"),
        ]);
    }
    window.shows("[data-kind=blocked]", "10 blocked").await;

    for (id, key) in &round {
        go_to_prompt(&window, &format!("[data-session='{id}']")).await;
        if *key == "y" {
            wait_for_allow(&window).await;
        }
        window.press(key).await;
    }

    for (id, _) in &round {
        wait_until_answered(&rig, id).await;
    }
    window.shows("[data-kind=blocked]", "0 blocked").await;
    // The last answered card joins the end of a full column, which must not scroll after it.
    window.shows("[data-column=idle] h2", "10").await;
    let idle_cards = "[data-column=idle] [data-cards]";
    window.wait_until_still(idle_cards).await;
    let scrolling = "const cards = document.querySelector(arguments[0]);
        return [cards.scrollHeight > cards.clientHeight, cards.scrollTop]";
    assert_eq!(window.run(scrolling, [idle_cards]).await, json!([true, 0]));
    for (agent, sessions) in ["claude", "codex"].into_iter().zip(round.chunks(5)) {
        let exists = |name| rig.project.join(format!("{agent}-{name}")).exists();
        assert_eq!(["yes", "no", "edit"].map(exists), [true, false, true]);
        let (question, plan) = (&sessions[3].0, &sessions[4].0);
        let requests = rig.model.requests();
        let mut requests = requests.iter().rev();
        let answered = requests.find(|request| request.mentions(question)).unwrap();
        let [teal, red] = ["Teal", "Red"].map(|word| answered.conversation().rfind(word));
        assert!(teal > red, "{}", answered.conversation());
        assert_ne!(
            rig.show(plan).await.permission_mode.as_deref(),
            Some("plan")
        );
    }
}

#[tokio::test]
async fn allow_is_offered_only_for_what_has_been_on_the_screen() {
    let mut rig = Rig::new().await;
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    let file = rig.project.join("long.txt");
    let lines: Vec<_> = (1..=60).map(|number| format!("line {number}")).collect();
    let wide = format!("touch {}", "w".repeat(90));
    rig.model
        .on("edit", Reply::new_file("claude", &file, &lines.join("\n")));
    rig.model.on("wide", Reply::bash(&wide));
    rig.model.on("short", Reply::bash("touch short"));
    let mut ids = Vec::new();
    for prompt in ["edit", "wide", "short"] {
        ids.push(rig.start(prompt).await.id.to_string());
    }
    let [edit, wide, short] = [0, 1, 2].map(|index| card("live", &ids[index]));

    window
        .shows(&format!("{short} [data-allow]"), "Allow")
        .await;
    window.shows(&format!("{edit} button"), "Show diff").await;
    window.shows(&format!("{wide} button"), "Show").await;
    assert_eq!(window.texts("[data-allow]").await.len(), 1);

    go_to_prompt(&window, &edit).await;
    window
        .shows("[data-read-on=true]", "Scroll to the end")
        .await;
    window.press("y").await;
    assert_eq!(
        window
            .texts("[data-prompt] [data-allow]:disabled")
            .await
            .len(),
        1
    );
    poll_until("the end of the diff", async || {
        window.press(" ").await;
        window.texts("[data-read-on=false]").await.pop()
    })
    .await;
    wait_for_allow(&window).await;
    assert!(!file.exists());

    // The open card is taller than what is left of the column when the column is scrolled.
    let scroll =
        "document.querySelector('[data-column=live] [data-cards]').scrollTop = arguments[0]";
    window.run(scroll, ["10000"]).await;
    window
        .shows("[data-prompt] [data-allow]:disabled", "")
        .await;
    window.run(scroll, ["0"]).await;
    wait_for_allow(&window).await;
    window.press("y").await;
    wait_until_answered(&rig, &ids[0]).await;
    assert!(file.exists());

    // Tab leads from a waiting card to Allow, and never to a button that spends money.
    go_to_prompt(&window, &wide).await;
    wait_for_allow(&window).await;
    window.press(TAB).await;
    window.press(ENTER).await;
    wait_until_answered(&rig, &ids[1]).await;
    assert!(rig.project.join("w".repeat(90)).exists());
    assert!(!rig.project.join("short").exists());
}

#[tokio::test]
async fn a_key_answers_only_the_prompt_that_it_was_aimed_at() {
    let mut rig = Rig::new().await;
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    let calls = ["touch first", "touch second"].map(Reply::bash);
    let turn = rig.model.script_turn("twice", calls.into());
    turn.release(0);
    turn.release(1);
    rig.model.on("other", Reply::bash("touch other"));
    let (twice, other) = (rig.start("twice").await.id, rig.start("other").await.id);
    let (twice, other) = (twice.as_str(), other.as_str());
    window.shows("[data-kind=blocked]", "2 blocked").await;

    go_to_prompt(&window, &card("live", twice)).await;
    wait_for_allow(&window).await;
    window.press("yy").await;
    // The card names the second command as its activity before the prompt for it arrives.
    window.shows(&card("live", twice), "touch second").await;
    let second_prompt = format!("{} [data-allow]", card("live", twice));
    window.shows(&second_prompt, "Allow").await;
    window.press("y").await;
    window.shows("[data-toast]", "Press Space").await;

    // Escape closes the card and leaves the turn alone. A held key does nothing.
    go_to_prompt(&window, &card("live", other)).await;
    wait_for_allow(&window).await;
    let hold = "document.activeElement.dispatchEvent(
        new KeyboardEvent('keydown', {key: 'y', repeat: true, bubbles: true}))";
    window.run(hold, []).await;
    window.press(ESCAPE).await;
    wait_until_true(&window, "!document.querySelector('[data-details]')").await;
    window.press(&format!("{ESCAPE}y")).await;

    // On a session's page, Ctrl+J focuses the prompt. Text that is typed there is no answer.
    open_session(&window, other).await;
    window.type_into("textarea", "yes").await;
    go_to_prompt(&window, &format!("[data-page='{twice}']")).await;
    wait_for_allow(&window).await;
    wait_until_true(&window, "document.activeElement.matches('[data-prompt]')").await;
    window.press("okay").await;
    go_to_prompt(&window, &format!("[data-page='{other}']")).await;
    window.press("n").await;
    wait_until_answered(&rig, other).await;

    let exists = |name| rig.project.join(name).exists();
    assert_eq!(
        ["first", "second", "other"].map(exists),
        [true, false, false]
    );
    assert_eq!(rig.show(twice).await.prompts[0].text, "touch second");
}

#[tokio::test]
async fn a_begun_answer_survives_another_session_and_a_lost_engine() {
    let mut rig = Rig::new().await;
    let engine = rig.serve().await;
    let options = ["Yes", "Yes, always"].map(|label| json!({"label": label, "description": ""}));
    let question =
        json!({"question": "Go on?", "header": "Pick", "multiSelect": true, "options": options});
    rig.model.on(
        "ask",
        Reply::call("AskUserQuestion", json!({"questions": [question]})),
    );
    rig.model.on("run", Reply::bash("touch made"));
    let (asks, runs) = (rig.start("ask").await.id, rig.start("run").await.id);
    let (asks, runs) = (asks.as_str(), runs.as_str());
    let _desktop = rig.desktop().await;
    let window = rig.window().await;

    open_session(&window, asks).await;
    window.click("[data-prompt] button", "Yes, always").await;
    window.type_into("[data-prompt] input", "any day").await;
    open_session(&window, runs).await;
    window
        .click("[data-prompt] button", "Deny with feedback")
        .await;
    window.type_into("input[name=reason]", "not yet").await;
    open_session(&window, asks).await;
    assert_eq!(field_value(&window, "[data-prompt] input").await, "any day");
    let chosen = window.texts("[data-prompt] [aria-pressed=true]").await;
    assert_eq!(chosen.concat().trim(), "Yes, always");
    window.click("[data-prompt] button", "Submit").await;
    wait_until_answered(&rig, asks).await;
    let sent = rig.model.last_request();
    assert!(sent.mentions("Yes, always, any day") && !sent.mentions("Yes, Yes"));

    open_session(&window, runs).await;
    engine.kill().await;
    window.shows("[role=alert] button", "Reconnect").await;
    window.click("[data-prompt] form button", "Deny").await;
    window.shows("[data-prompt] [role=alert]", "").await;
    assert_eq!(field_value(&window, "input[name=reason]").await, "not yet");
    window.click("[role=alert] button", "Reconnect").await;
    wait_until_true(
        &window,
        "document.querySelector('textarea').value === 'not yet'",
    )
    .await;
}
