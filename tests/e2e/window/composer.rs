//! The message box: drafts, images, completion and history.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use pretty_assertions::assert_eq;
use smoor_api::DraftRequest;
use smoor_core::Message;
use smoor_testkit::{PNG, Reply, TestProcess, Window, poll_until};

use super::{DOWN, ENTER, open_session, send_when_idle, wait_until_true};
use crate::rig::Rig;

const TAB: &str = "\u{e004}";
const BACKSPACE: &str = "\u{e003}";
const UP: &str = "\u{e013}";
/// Shift+Enter, followed by the code that releases modifier keys.
const NEW_LINE: &str = "\u{e008}\u{e007}\u{e000}";
const PASTE: &str = "\u{e009}v\u{e000}";

async fn wait_for_draft(window: &Window, text: &str) {
    wait_until_true(
        window,
        &format!(
            "document.querySelector('textarea').value === {}",
            serde_json::json!(text)
        ),
    )
    .await;
}

async fn wait_for_stored_draft(rig: &Rig, key: &str, text: &str) {
    let (client, key) = (rig.client().await, key.to_owned());
    poll_until(text, async || {
        let stored = client.call(DraftRequest { key: key.clone() }).await.ok()?;
        (stored.text == text).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_draft_with_a_pasted_image_survives_another_session_and_a_restart() {
    let mut rig = Rig::new().await;
    let engine = rig.serve().await;
    let (first, second) = (rig.start("one").await.id, rig.start("other").await.id);
    let _desktop = rig.desktop().await;
    rig.home.install("xclip");
    let mut xclip = rig.home.command(rig.home.path("bin/xclip"));
    xclip
        .args(["-quiet", "-selection", "clipboard", "-target", "image/png"])
        .arg(rig.home.write("shot.png", PNG));
    let _clipboard = TestProcess::start(xclip.stderr(Stdio::null()));
    let window = rig.window().await;
    open_session(&window, first.as_str()).await;
    for keys in ["two", NEW_LINE, "lines", PASTE] {
        window.type_into("textarea", keys).await;
    }
    window.shows("form img", "").await;
    open_session(&window, second.as_str()).await;
    wait_for_draft(&window, "").await;
    let (client, draft) = (
        rig.client().await,
        DraftRequest {
            key: first.to_string(),
        },
    );
    let is_complete = |draft: &Message| draft.text == "two\nlines" && draft.images.len() == 1;
    poll_until("the draft", async || {
        client.call(draft.clone()).await.ok().filter(is_complete)
    })
    .await;
    drop(window);
    engine.terminate().await;

    let window = rig.window().await;
    open_session(&window, first.as_str()).await;
    wait_for_draft(&window, "two\nlines").await;
    window.type_into("textarea", ENTER).await;
    window.shows("[role=log] img", "").await;
    wait_for_draft(&window, "").await;
    poll_until("the image", async || {
        (rig.model.last_request().images() == 1).then_some(())
    })
    .await;
}

#[tokio::test]
async fn the_field_completes_names_recalls_prompts_and_holds_back_an_unknown_command() {
    let mut rig = Rig::new().await;
    rig.commit_project().await;
    rig.home.write("shop/.env", "");
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    open_session(&window, rig.start("one").await.id.as_str()).await;

    window.type_into("textarea", "see @").await;
    window.shows("[role=option]", "src/cart.rs").await;
    assert_eq!(
        window.texts("[role=option] code").await,
        ["src/", ".gitignore", "src/cart.rs"]
    );
    window.type_into("textarea", "crt").await;
    wait_until_true(
        &window,
        "document.querySelectorAll('[role=option]').length === 1",
    )
    .await;
    window.type_into("textarea", TAB).await;
    wait_for_draft(&window, "see @src/cart.rs ").await;
    // An Enter that confirms an input method's composition must not send the message.
    let confirmation = "document.querySelector('textarea').dispatchEvent(
        new KeyboardEvent('keydown', {key: 'Enter', isComposing: true, bubbles: true}))";
    window.run(confirmation, []).await;
    window.type_into("textarea", &format!("now{ENTER}")).await;
    wait_until_true(
        &window,
        "[...document.querySelectorAll('[data-turn]')]
            .filter((turn) => turn.innerText.includes('this turn')).length === 2",
    )
    .await;

    for (key, text) in [
        (UP, "see @src/cart.rs now"),
        (UP, "one"),
        (DOWN, "see @src/cart.rs now"),
        (DOWN, ""),
    ] {
        window.type_into("textarea", key).await;
        wait_for_draft(&window, text).await;
    }

    window.type_into("textarea", "/contex").await;
    window
        .shows("[role=option][aria-selected=true]", "/context")
        .await;
    window
        .type_into("textarea", &format!("{ENTER}{ENTER}"))
        .await;
    window
        .shows("[data-role=notice] :is(h2, h3, h4)", "Context Usage")
        .await;
    window.shows("[data-role=notice] td", "System prompt").await;
    wait_for_draft(&window, "").await;
    send_when_idle(&window, "/nonesuch please").await;
    window.shows("[data-unknown-command]", "paid message").await;
    assert_eq!(rig.model.requests().len(), 2);
    window.type_into("textarea", ENTER).await;
    poll_until("the request", async || {
        rig.model.last_request().mentions("/nonesuch").then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_message_that_is_refused_stays_in_the_composer_with_the_reason() {
    let mut rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    rig.session(&["restore", past.id(), "--parked"]).await;
    fs::remove_file(rig.home.path("bin/claude")).unwrap();
    open_session(&window, past.id()).await;
    window
        .type_into("textarea", &format!("a long thought{ENTER}"))
        .await;
    window
        .shows("footer [role=alert]", "Claude Code was not found")
        .await;
    wait_for_draft(&window, "a long thought").await;
}

#[tokio::test]
async fn a_draft_typed_without_an_engine_survives_a_reload_and_reaches_the_next_engine() {
    let mut rig = Rig::new().await;
    let engine = rig.serve().await;
    let id = rig.start("one").await.id.to_string();
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    open_session(&window, &id).await;
    window.type_into("textarea", "before").await;
    wait_for_stored_draft(&rig, &id, "before").await;

    engine.terminate().await;
    window.shows("[role=alert] button", "Reconnect").await;
    window
        .type_into("textarea", &format!(", during{ENTER}"))
        .await;
    window.shows("footer [role=alert]", "").await;
    let engine = rig.serve().await;
    window.click("[role=alert] button", "Reconnect").await;
    wait_until_true(&window, "!document.querySelector('[role=alert]')").await;
    wait_for_stored_draft(&rig, &id, "before, during").await;

    engine.terminate().await;
    window.shows("[role=alert] button", "Reconnect").await;
    window.type_into("textarea", ", again").await;
    let backup = rig
        .home
        .path(format!(".local/share/smoor/draft-backups/{id}.json"));
    let wait_for_backup = async |text: &str| {
        poll_until("the backup", async || {
            fs::read_to_string(&backup)
                .ok()
                .filter(|stored| stored.contains(text))
        })
        .await
    };
    wait_for_backup("again").await;
    assert_eq!(
        backup.metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    let engine = rig.serve().await;
    window.reload().await;
    wait_for_stored_draft(&rig, &id, "before, during, again").await;
    wait_for_draft(&window, "before, during, again").await;
    poll_until("the backup to go", async || {
        (!backup.exists()).then_some(())
    })
    .await;

    engine.terminate().await;
    window.shows("[role=alert] button", "Reconnect").await;
    window.type_into("textarea", ", secret").await;
    wait_for_backup("secret").await;
    let _engine = rig.serve().await;
    rig.session(&["close", &id]).await;
    rig.session(&["forget", &id]).await;
    assert!(!backup.exists());
}

#[tokio::test]
async fn a_message_leaves_the_field_while_its_session_wakes_and_a_shell_command_is_held_back() {
    let mut rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    rig.session(&["restore", past.id(), "--parked"]).await;
    open_session(&window, past.id()).await;
    let keys = format!("wake up{ENTER}{BACKSPACE}next");
    window.type_into("textarea", &keys).await;
    window
        .shows("[data-role=assistant]", "Reply to: wake up")
        .await;
    wait_for_draft(&window, "next").await;
    wait_for_stored_draft(&rig, past.id(), "next").await;

    let keys = format!("{}!git status{ENTER}", BACKSPACE.repeat(4));
    window.type_into("textarea", &keys).await;
    window
        .shows("[data-reason=shell_command]", "paid message")
        .await;
    wait_for_draft(&window, "!git status").await;
    rig.refused("shell_command", &["send", past.id(), "!ls"])
        .await;
    rig.refused("shell_command", &["new", "--agent", "claude", "!ls"])
        .await;
    assert_eq!(rig.model.last_request().prompts(), ["one", "wake up"]);
    window.click("form button", "Send as text").await;
    window
        .shows("[data-role=assistant]", "Reply to: !git status")
        .await;
    rig.session(&["send", past.id(), "--as-text", "--wait", "!ls"])
        .await;
    assert!(rig.model.last_request().mentions("!ls"));
}

#[tokio::test]
async fn a_withdrawn_message_brings_back_its_image_and_a_bad_image_is_reported_once() {
    let mut rig = Rig::new().await;
    rig.model.on("make it", Reply::bash("touch made"));
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    let id = rig.start("make it").await.id.to_string();
    let image = rig.home.write("shot.png", PNG);
    let image = image.to_str().unwrap();
    rig.session(&["send", &id, "--image", image, "look"]).await;
    rig.session(&["interrupt", &id]).await;
    open_session(&window, &id).await;
    window.click("[data-queue] button", "Withdraw").await;
    wait_for_draft(&window, "look").await;
    window.shows("form img", "").await;

    let drop_bad_image = "dispatchEvent(new CustomEvent('smoor-dropped',
        {detail: {images: ['data:image/png;base64,AAAA'], paths: []}}))";
    window.run(drop_bad_image, []).await;
    window.shows("form [role=alert]", "Image 2").await;
    window.type_into("textarea", ENTER).await;
    assert_eq!(window.texts("form [role=alert]").await.len(), 1);
    window.click("form button.image:last-child", "").await;
    wait_until_true(&window, "!document.querySelector('form [role=alert]')").await;
    window.type_into("textarea", ENTER).await;
    poll_until("the image", async || {
        (rig.model.last_request().images() == 1).then_some(())
    })
    .await;
}
