//! Desktop notifications, and each way of starting the app.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_testkit::{Desktop, Reply, Screen, TestProcess, is_alive, poll_until, wait_until_ended};

use crate::rig::{Rig, SMOOR, assert_says};

#[tokio::test]
async fn each_event_is_notified_once_as_text_unless_it_is_in_view_or_turned_off() {
    let mut rig = Rig::new().await;
    rig.configure("notifications.failed = false");
    rig.save_transcript(&["old"]);
    let desktop = rig.desktop().await;
    let (daemon, window) = (desktop.notifications().await, rig.window().await);
    rig.model.on("<b>ask</b>", Reply::bash("touch '<i>&'"));
    let id = rig.start("<b>ask</b>").await.id;
    let id = id.as_str();
    rig.session(&["rename", id, "Renamed"]).await;
    daemon.until("touch").await;
    rig.session(&["answer", id, "--wait", "allow"]).await;
    daemon.until("Finished").await;

    rig.model.on("fail", Reply::BadRequest("No".into()));
    rig.send_failing(id, "fail").await;
    window.shows("[data-session] [data-now]", "Failed").await;
    rig.session(&["budget", id, "0.1"]).await;
    daemon.until("budget").await;
    daemon.click_latest().await;
    window
        .shows(&format!("[data-page='{id}']"), "Renamed")
        .await;

    window.screen.focus().await;
    window.wait_until("document.hasFocus()").await;
    rig.session(&["budget", id, "off"]).await;
    rig.model.set_default_reply(Reply::Text("Seen".into()));
    rig.model.on("other", Reply::Text("Unseen".into()));
    rig.send(id, "in view").await;
    rig.start("other").await;
    let (titles, bodies): (Vec<_>, Vec<_>) = daemon.until("Unseen").await.into_iter().unzip();
    assert_eq!(titles[1..], ["Renamed", "Renamed", "other"], "{bodies:?}");
    assert_says(&bodies[0], &["Wants to run a command", "&lt;i&gt;&amp;"]);
}

#[tokio::test]
async fn an_external_session_is_notified_when_it_asks() {
    let mut rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    let desktop = rig.desktop().await;
    let (daemon, window) = (desktop.notifications().await, rig.window().await);
    let mut claude = rig.open_elsewhere(past.id()).await;
    window.shows("[data-session]", "External").await;
    let options = json!([{"label": "A", "description": "a"}, {"label": "B", "description": "b"}]);
    let question =
        json!({"question": "Which?", "header": "Pick", "multiSelect": false, "options": options});
    let ask = Reply::call("AskUserQuestion", json!({"questions": [question]}));
    rig.model.on("make it", ask);
    claude
        .write_line(
            &json!({"type": "user", "message": {"role": "user", "content": "make it"}}).to_string(),
        )
        .await;
    assert_eq!(daemon.until("Waiting for you outside Smoor").await.len(), 1);
}

#[tokio::test]
async fn from_a_launcher_the_app_finds_an_agent_and_a_key_that_only_the_shell_has() {
    let mut rig = Rig::new().await;
    let _desktop = rig.desktop().await;
    fs::rename(
        rig.home.path("bin/claude"),
        rig.home.folder(".nvm/bin").join("claude"),
    )
    .unwrap();
    rig.home.script("bin/claude", "echo too old; exit 1");
    rig.home.write(
        ".bashrc",
        "echo Hello\nexport PATH=~/.nvm/bin:$PATH ANTHROPIC_API_KEY=sk-ant-made-up TZ=Asia/Tokyo",
    );
    // A real login shell would read the system's profile, and so bring in the system's `PATH`.
    rig.home.set(
        "SHELL",
        rig.home
            .script("bin/login", "shift; exec bash --rcfile ~/.bashrc \"$@\""),
    );
    rig.home.unset("TERM");
    rig.home.unset("ANTHROPIC_API_KEY");
    let _app = TestProcess::start(&mut rig.home.command(SMOOR));
    rig.client().await;
    let session = rig.start("one").await;
    assert_eq!(session.last_reply.unwrap(), "Reply to: one");
    assert_says(
        &fs::read_to_string(format!("/proc/{}/environ", session.pid.unwrap())).unwrap(),
        &["TZ=UTC"],
    );
}

#[tokio::test]
async fn without_a_display_the_app_says_so_and_without_a_session_bus_it_opens_a_window() {
    let mut rig = Rig::new().await;
    let _desktop = rig.desktop().await;
    let output = rig
        .home
        .command(SMOOR)
        .env("DISPLAY", ":65000")
        .output()
        .await
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_says(
        &String::from_utf8_lossy(&output.stderr),
        &["no display", "smoorctl serve"],
    );

    rig.home
        .set("DBUS_SESSION_BUS_ADDRESS", "unix:path=/nowhere");
    let _app = TestProcess::start(rig.home.command(SMOOR).arg("--tray"));
    Screen::of(&rig.home).window().await;
    assert_eq!(rig.start("one").await.last_reply.unwrap(), "Reply to: one");
}

#[tokio::test]
async fn the_welcome_panel_shows_once_and_the_window_size_is_remembered() {
    let mut rig = Rig::new().await;
    rig.save_transcript(&["one"]);
    let _desktop = rig.desktop().await;
    fs::remove_file(rig.home.path(Desktop::WELCOME_MARKER)).unwrap();
    fs::remove_file(rig.home.path("bin/claude")).unwrap();
    let window = rig.window().await;
    let page = window
        .shows("body", "First, set up one of these agents")
        .await;
    assert_says(&page, &["Claude Code was not found", "Codex was not found"]);
    assert!(!page.contains('`'), "{page}");
    let warnings = window.texts(".notice, [data-welcome] .danger").await;
    assert_eq!(warnings, [""; 0]);

    rig.home.install_claude();
    window.click("[data-welcome] button", "Check again").await;
    for text in [
        "2.1.358",
        "Start a session",
        "Claude Code is ready",
        "Codex was not found",
        "/smoor/vault",
    ] {
        window.shows("[data-welcome]", text).await;
    }
    window.shows("[data-session]", "one").await;
    window.click("[data-welcome] button", "Got it").await;
    window.resize(1_000, 640).await;
    poll_until("the mark", async || {
        rig.home
            .path(Desktop::WELCOME_MARKER)
            .exists()
            .then_some(())
    })
    .await;
    let app = window.app_pid();
    window.close().await;
    poll_until("the app to end", async || (!is_alive(app)).then_some(())).await;

    let window = rig.window().await;
    poll_until("the old size", async || {
        (window.run("return innerWidth", []).await == 1_000).then_some(())
    })
    .await;
    assert_eq!(window.texts("[data-welcome]").await, [""; 0]);
}

#[tokio::test]
async fn the_app_ends_with_its_display_and_the_turn_goes_on_with_or_without_a_window() {
    for has_window in [true, false] {
        let mut rig = Rig::new().await;
        let desktop = rig.desktop().await;
        let (tray, _daemon) = (desktop.tray().await, desktop.notifications().await);
        let app = TestProcess::start(rig.home.command(SMOOR).args(if has_window {
            None
        } else {
            Some("--tray")
        }));
        tray.shows("$0.00 today").await;
        if has_window {
            Screen::of(&rig.home).window().await;
        }
        let gate = rig.model.hold("slow", "So", " far");
        let id = rig.session(&["new", "--agent", "claude", "slow"]).await.id;
        rig.wait_for_session(id.as_str(), |session| session.in_turn)
            .await;

        let descendants = app.descendants();
        desktop.kill_display();
        wait_until_ended("the app", &[app.pid()]).await;
        gate.open();
        wait_until_ended("the web view, the engine and the agent", &descendants).await;
        assert_eq!(rig.last_entry(id.as_str()).await, "So far");
    }
}
