//! The Terminal tab, with both agents' real terminal UIs and real key events.

use std::fs;
use std::process::Stdio;

use pretty_assertions::assert_eq;
use smoor_api::{BoardMirror, Session};
use smoor_core::session::{Interface, State};
use smoor_testkit::{Desktop, Key, ModelRequest, TestProcess, Tmux, Window, poll_until};

use super::{ENTER, card, centre_of, open_session, value_of};
use crate::rig::{Rig, assert_says};
use crate::terminal::is_running;

pub(super) const SCREEN: &str = "[data-terminal=attached] .xterm-rows";
const STATUS: &str = "[data-terminal-status]";
const NOTE: &str = "[data-interface-note]";

/// The real window, with an engine of its own.
struct Desk {
    window: Window,
    _desktop: Desktop,
    _engine: TestProcess,
    rig: Rig,
}

impl Desk {
    async fn open() -> Self {
        let mut rig = Rig::for_terminals().await;
        // Codex would take keys that arrive this fast for a paste, and their Enter for a new line.
        let codex = fs::read_to_string(rig.home.path(".codex/config.toml")).unwrap();
        let codex = format!("disable_paste_burst = true\n{codex}");
        rig.home.write(".codex/config.toml", codex);
        rig.home.script("bin/xdg-open", "echo \"$1\" >> ~/opened");
        rig.home.install("xclip");
        let engine = rig.serve().await;
        let desktop = rig.desktop().await;
        let window = rig.window().await;
        window.screen.focus().await;
        Self {
            window,
            _desktop: desktop,
            _engine: engine,
            rig,
        }
    }

    /// Starts a terminal session without a message, and opens its page once the agent is ready.
    async fn start_terminal(&self, agent: &str) -> Session {
        let arguments = ["new", "--terminal", "--agent", agent];
        self.rig.session(&arguments).await;
        let session = self.running_terminal().await;
        open_session(&self.window, session.id.as_str()).await;
        session
    }

    /// Waits until a terminal session's agent is ready, and returns that session.
    async fn running_terminal(&self) -> Session {
        let find = |board: &BoardMirror| {
            let mut terminals = board
                .sessions
                .values()
                .filter(|session| session.interface == Interface::Terminal && is_running(session));
            terminals.next().cloned()
        };
        self.rig.wait_for_board("a terminal to run", find).await
    }

    async fn wait_for_focus(&self) {
        self.window.shows(STATUS, "Keys go to").await;
    }

    /// Types into the terminal, which must have the focus, and waits for the echo.
    async fn type_text(&self, text: &str) {
        self.wait_for_focus().await;
        self.window.screen.input().await.type_text(text);
        self.window.shows(SCREEN, text).await;
    }

    /// Presses Enter, which must send exactly `message`. Waits for the end of the turn, and returns
    /// the request that reached the model.
    async fn submit(&self, id: &str, message: &str) -> ModelRequest {
        // The reply is held, so that the end of the turn cannot be confused with the time before it.
        let gate = self.rig.model.hold(message, "Understood", "");
        self.window.screen.input().await.type_text("\n");
        let request = self.request_for(message).await;
        let rig = &self.rig;
        rig.wait_for_session(id, |session| session.in_turn).await;
        gate.open();
        rig.wait_for_session(id, |session| !session.in_turn).await;
        request
    }

    async fn say(&self, id: &str, message: &str) -> ModelRequest {
        self.type_text(message).await;
        self.submit(id, message).await
    }

    async fn request_for(&self, message: &str) -> ModelRequest {
        poll_until(&format!("{message:?} to reach the model"), async || {
            self.rig.model.take_requests(message).pop()
        })
        .await
    }

    async fn press(&self, modifiers: &[Key], key: Key) {
        let input = self.window.screen.input().await;
        input.holding(modifiers, |input| input.press(key));
    }

    /// Presses a key with a modifier, and waits until the agent has moved its cursor. An agent
    /// could take a control key that arrives together with the next keys for pasted text.
    async fn move_cursor(&self, modifier: Key, character: char) {
        // xterm.js keeps its text field at the cursor.
        let column = "document.querySelector('.xterm textarea').style.left";
        let before = self.window.run(&format!("return {column}"), []).await;
        self.press(&[modifier], Key::Character(character)).await;
        self.window
            .wait_until(&format!("{column} !== {before}"))
            .await;
    }

    fn set_clipboard(&self, text: &str) -> TestProcess {
        let home = &self.rig.home;
        let mut xclip = home.command(home.path("bin/xclip"));
        xclip.args(["-quiet", "-selection", "clipboard"]);
        TestProcess::start(xclip.arg(home.write("copied", text)).stderr(Stdio::null()))
    }

    /// Waits until the clipboard's text contains `text`.
    async fn clipboard_has(&self, text: &str) {
        let home = &self.rig.home;
        poll_until(&format!("{text:?} on the clipboard"), async || {
            let mut xclip = home.command(home.path("bin/xclip"));
            let output = xclip.args(["-o", "-selection", "clipboard"]).output().await;
            let copied = String::from_utf8(output.unwrap().stdout).unwrap();
            copied.contains(text).then_some(())
        })
        .await;
    }
}

#[tokio::test]
async fn claude_starts_in_the_terminal_gets_every_key_and_wakes_on_one() {
    starts_in_the_terminal_gets_every_key_and_wakes_on_one("claude", "Claude Code").await;
}

#[tokio::test]
async fn codex_starts_in_the_terminal_gets_every_key_and_wakes_on_one() {
    starts_in_the_terminal_gets_every_key_and_wakes_on_one("codex", "Codex").await;
}

async fn starts_in_the_terminal_gets_every_key_and_wakes_on_one(agent: &str, name: &str) {
    let desk = Desk::open().await;
    let Desk { window, rig, .. } = &desk;
    window.click("header button", "New session").await;
    window.type_into("input[name=folder]", "~/shop").await;
    window.click("dialog select[name=agent] option", name).await;
    window.click("input[name=terminal]", "").await;
    window.click("dialog button", "Start").await;
    window.click("dialog button", "Trust and start").await;
    let session = desk.running_terminal().await;
    assert_eq!(session.agent.as_str(), agent);
    let id = session.id.as_str();
    window
        .shows(&format!("[data-page='{id}'] {SCREEN}"), "")
        .await;

    // Ctrl+J and Ctrl+K are shortcuts of Smoor's, and line editing keys of the agents'.
    desk.type_text("apples").await;
    desk.move_cursor(Key::Shift, '\n').await;
    desk.type_text("pears").await;
    desk.move_cursor(Key::Control, 'j').await;
    desk.type_text("turnips").await;
    desk.move_cursor(Key::Control, 'a').await;
    desk.press(&[Key::Control], Key::Character('k')).await;
    let text = format!("document.querySelector({SCREEN:?}).innerText");
    window
        .wait_until(&format!("!{text}.includes('turnips')"))
        .await;
    desk.type_text("plums").await;
    desk.submit(id, "apples\npears\nplums").await;
    window.shows(SCREEN, "Understood").await;

    desk.press(&[], Key::F6).await;
    window.shows(STATUS, "Press Enter").await;
    desk.press(&[Key::Control], Key::Character('1')).await;
    let mark = format!("{} [data-terminal-mark]", card("idle", id));
    window.shows(&mark, "").await;
    window
        .click(&format!("{} button", card("idle", id)), "Park")
        .await;
    let is_parked = |session: &Session| session.state == State::Parked && session.phase.is_none();
    rig.wait_for_session(id, is_parked).await;

    // Looking at the terminal, with its focus and pointer reports, leaves the session parked.
    window.click(&format!("{} a", card("parked", id)), "").await;
    assert_says(&window.shows(SCREEN, "Parked").await, &["Understood"]);
    window.click(".xterm-screen", "").await;
    window.click("[data-tab=chat]", "").await;
    window.shows("[data-role=user]", "plums").await;
    window.click("[data-tab=terminal]", "").await;
    window.shows(SCREEN, "Parked").await;
    assert!(is_parked(&rig.show(id).await));

    let request = desk.say(id, "cherries").await;
    assert_eq!(request.prompts(), ["apples\npears\nplums", "cherries"]);

    window.click("header button", "New session").await;
    window.shows("input[name=terminal]:checked", "").await;
}

#[tokio::test]
async fn claude_switches_both_ways_with_its_history_and_the_draft() {
    switches_both_ways_with_its_history_and_the_draft("claude").await;
}

#[tokio::test]
async fn codex_switches_both_ways_with_its_history_and_the_draft() {
    switches_both_ways_with_its_history_and_the_draft("codex").await;
}

async fn switches_both_ways_with_its_history_and_the_draft(agent: &str) {
    let desk = Desk::open().await;
    let Desk { window, rig, .. } = &desk;
    let gate = rig.model.hold("apples", "So far", ".");
    let chat = rig.session(&["new", "--agent", agent, "apples"]).await;
    let id = chat.id.as_str();
    open_session(window, id).await;
    window.shows("[data-role=assistant]", "So far").await;
    window.type_into("textarea", "plums").await;

    window.click("[data-tab=terminal]", "").await;
    window.shows("[data-terminal-offer]", "is a chat").await;
    assert_eq!(rig.show(id).await.next_interface, None);
    window.click("button", "Switch to terminal").await;
    window.shows(NOTE, "when this turn ends").await;
    window.click(&format!("{NOTE} button"), "Cancel").await;
    rig.wait_for_session(id, |session| session.next_interface.is_none())
        .await;
    window.click("button", "Switch to terminal").await;
    window.shows(NOTE, "when this turn ends").await;
    gate.open();
    let terminal = desk.running_terminal().await;
    assert_eq!(terminal.id, chat.id);
    assert_eq!(desk.say(id, "pears").await.prompts(), ["apples", "pears"]);

    // The Chat tab writes to the terminal's own process.
    desk.press(&[Key::Control], Key::Character('`')).await;
    window.shows("[data-role=user]", "pears").await;
    assert_eq!(value_of(window, "message").await, "plums");
    window.type_into("textarea", ENTER).await;
    window
        .shows("[data-role=assistant]", "Reply to: plums")
        .await;
    let written_to = rig.wait_for_session(id, |session| !session.in_turn).await;
    assert_eq!(written_to.pid, terminal.pid);

    window.type_into("textarea", "cherries").await;
    window
        .click(&format!("{NOTE} button"), "Switch to chat")
        .await;
    rig.wait_for_session(id, |session| {
        session.interface == Interface::Chat && is_running(session)
    })
    .await;
    window.type_into("textarea", ENTER).await;
    assert_eq!(
        desk.request_for("cherries").await.prompts(),
        ["apples", "pears", "plums", "cherries"]
    );
}

#[tokio::test]
async fn a_card_and_the_triage_keys_lead_to_a_dialog_in_the_terminal_and_never_answer_it() {
    let desk = Desk::open().await;
    let Desk { window, rig, .. } = &desk;
    let untrusted = rig.home.folder("untrusted");
    let arguments = ["run", "claude", "--cwd", untrusted.to_str().unwrap()];
    let pane = rig.smoorctl_in_pane(&arguments).await;
    window.shows("[data-session] button", "Open terminal").await;
    assert_eq!(window.texts("[data-allow]").await, [""; 0]);

    desk.press(&[Key::Control], Key::Character('j')).await;
    window
        .shows("[data-prompt=terminal]", "only in the terminal")
        .await;
    desk.press(&[], Key::Character('y')).await;
    window.shows(SCREEN, "trust").await;
    window.shows(STATUS, "Press Enter").await;
    // In the terminal, any of these keys would answer the dialog.
    window.screen.input().await.type_text("yn12");
    desk.press(&[Key::Control], Key::Character('j')).await;
    desk.press(&[Key::Control], Key::Character('1')).await;
    window.click("[data-session] button", "Open terminal").await;
    window.shows(SCREEN, "trust").await;
    desk.wait_for_focus().await;

    pane.choose("Trust this folder?", "Yes").await;
    let session = desk.running_terminal().await;
    let request = desk.say(session.id.as_str(), "apples").await;
    assert_eq!(request.prompts(), ["apples"]);
}

#[tokio::test]
async fn the_page_follows_an_unused_terminal_to_the_conversation_that_it_resumes() {
    let desk = Desk::open().await;
    let Desk { window, rig, .. } = &desk;
    let past = rig.save_transcript(&["apples"]);
    let id = past.id();
    rig.sync().await;
    desk.start_terminal("claude").await;
    desk.type_text(&format!("/resume {id}")).await;
    window.screen.input().await.type_text("\n");

    let screen = format!("[data-page='{id}'] {SCREEN}");
    window.shows(&screen, "APPLES").await;
    assert_eq!(desk.say(id, "pears").await.prompts(), ["apples", "pears"]);
}

#[tokio::test]
async fn an_external_session_moves_into_smoor_when_it_exits() {
    let desk = Desk::open().await;
    let Desk { window, rig, .. } = &desk;
    let past = rig.save_transcript(&["apples"]);
    let id = past.id();
    let outside = Tmux::run(&rig.home, &rig.project, &["claude", "--resume", id]).await;
    outside.shows("APPLES").await;
    rig.wait_for_session(id, |session| session.external).await;
    open_session(window, id).await;

    window
        .click(&format!("{NOTE} button"), "Move into Smoor")
        .await;
    window.click(&format!("{NOTE} button"), "Cancel").await;
    window.shows(NOTE, "cannot park").await;
    assert!(!rig.show(id).await.adopts_on_exit);
    window.click("[data-menu=More]", "").await;
    window.click("[role=menuitem]", "Move into Smoor").await;
    window.shows(NOTE, "Moves into Smoor when it exits").await;
    outside.close().await;
    rig.wait_for_session(id, |session| {
        session.state == State::Parked && session.interface == Interface::Terminal
    })
    .await;

    window.click("[data-menu=More]", "").await;
    window.click("[role=menuitem]", "Copy attach command").await;
    desk.clipboard_has(&format!("smoorctl attach {id}")).await;
    window.click("[data-tab=terminal]", "").await;
    window.shows(SCREEN, "Parked").await;
    assert_eq!(desk.say(id, "pears").await.prompts(), ["apples", "pears"]);
}

#[tokio::test]
async fn output_cannot_use_the_clipboard_or_open_a_link_but_the_user_can() {
    let desk = Desk::open().await;
    let Desk { window, rig, .. } = &desk;
    let session = desk.start_terminal("claude").await;
    let id = session.id.as_str();
    let _clipboard = desk.set_clipboard("sec\x1b[201~ret 日本");
    desk.clipboard_has("sec").await;
    desk.type_text("quince").await;

    // This asks for the clipboard's text, asks to copy "planted", and shows two links.
    let link = |address: &str, text: &str| format!("\x1b]8;;{address}\x07{text}\x1b]8;;\x07");
    let output = format!(
        "\x1b]52;c;?\x07\x1b]52;c;cGxhbnRlZA==\x07\x1b7\x1b[15;1H\x1b[31m{}\x1b[17;1H\x1b[32m{}\x1b8",
        link("file:///etc/hosts", "local"),
        link("https://example.com/real", "https://example.com/shown"),
    );
    fs::write(format!("/proc/{}/fd/1", session.pid.unwrap()), output).unwrap();
    window.shows(STATUS, "offers to copy: planted").await;

    let input = window.screen.input().await;
    input.point_at(centre_of(window, &format!("{SCREEN} .xterm-fg-1")).await);
    input.holding(&[Key::Control], |input| input.click());
    input.point_at(centre_of(window, &format!("{SCREEN} .xterm-fg-2")).await);
    window.shows(STATUS, "opens https://example.com/real").await;
    input.click();
    input.holding(&[Key::Control], |input| input.click());
    let opened = poll_until("the link to open", async || {
        let opened = fs::read_to_string(rig.home.path("opened")).ok()?;
        opened.ends_with('\n').then_some(opened)
    });
    assert_eq!(opened.await, "https://example.com/real\n");

    desk.press(&[Key::Control, Key::Shift], Key::Character('v'))
        .await;
    window.shows(SCREEN, "日本").await;
    desk.press(&[Key::Control, Key::Shift], Key::Character('c'))
        .await;
    desk.clipboard_has("planted").await;
    desk.submit(id, "quincesec[201~ret 日本").await;
}
