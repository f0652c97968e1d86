//! A terminal's screen and keys: several clients, parking and waking, early keys and bad input.

use std::fs;

use smoor_api::{
    AttachRequest, EndReason, ResizeTerminalRequest, StreamSender, Subscription, TerminalSize,
    TerminalUpdate,
};
use smoor_core::session::State;

use super::{Pane, is_running};
use crate::rig::{AGENTS, Rig};

const PARKED_LINE: &str = "Parked. Press any key to wake it.";

/// A client that uses the API directly, and reads its stream only when it is told to.
struct RawClient {
    attachment: String,
    updates: Subscription<TerminalUpdate>,
    sender: StreamSender,
}

impl RawClient {
    async fn attach(rig: &Rig, id: &str, rows: u16, columns: u16) -> Self {
        let request = AttachRequest {
            id: id.to_owned(),
            size: TerminalSize { rows, columns },
            traits: Default::default(),
            environment: None,
            wake: false,
            in_window: false,
        };
        let (mut updates, sender) = rig.client().await.attach(request).await.unwrap();
        let TerminalUpdate::Attached { attachment } = updates.next().await.unwrap() else {
            panic!("the stream did not begin with its id");
        };
        Self {
            attachment,
            updates,
            sender,
        }
    }

    /// Resizes the client, and waits until the engine has applied that.
    async fn resize(&self, rig: &Rig, rows: u16, columns: u16) {
        let request = self.resize_request(rows, columns);
        rig.client().await.call(request).await.unwrap();
    }

    fn resize_request(&self, rows: u16, columns: u16) -> ResizeTerminalRequest {
        ResizeTerminalRequest {
            attachment: self.attachment.clone(),
            size: TerminalSize { rows, columns },
        }
    }

    /// Reads the stream until an item has `text`, and returns all of the output up to there.
    async fn read_until(&mut self, text: &str) -> String {
        let mut output = String::new();
        loop {
            if let TerminalUpdate::Output { data } = self.updates.next().await.unwrap() {
                let data = String::from_utf8(data.0).unwrap();
                output.push_str(&data);
                if data.contains(text) {
                    return output;
                }
            }
        }
    }
}

async fn park(rig: &Rig, pane: &Pane<'_>) {
    rig.session(&["park", &pane.id]).await;
    pane.shows(PARKED_LINE).await;
}

/// Waits until the pane's parked session has been woken, and its UI takes keys.
async fn wait_until_awake(pane: &Pane<'_>) {
    pane.wait_until("the session to wake", is_running).await;
    let has_no_status =
        |screen: &str| !screen.contains(PARKED_LINE) && !screen.contains("Starting…");
    pane.wait_for_screen("the status line to go", has_no_status)
        .await;
}

fn was_sent(rig: &Rig, text: &str) -> bool {
    let requests = rig.model.requests();
    requests.iter().any(|request| request.mentions(text))
}

#[tokio::test]
async fn two_clients_of_different_sizes_both_show_the_screen_and_both_can_type() {
    let rig = Rig::for_terminals().await;
    let _engine = rig.serve().await;
    for agent in AGENTS {
        let first = Pane::run(&rig, agent).await;
        first.say("one").await;
        let second = Pane::attach(&rig, &first.id).await;
        second.shows("Reply to: one").await;
        let modes = "#{alternate_on} #{mouse_all_flag} #{mouse_sgr_flag}";
        assert_eq!(second.format(modes).await, first.format(modes).await);
        assert_eq!(second.format("#{alternate_on}").await, "1", "{agent}");

        second.resize(90, 30).await;
        second.say("two").await;
        first.shows("Reply to: two").await;
        let request = first.say("three").await;
        assert!(request.mentions("Reply to: two"), "{agent}");
        second.shows("three").await;

        // The ending is read from the stream, because tmux can lose a dying pane's last output.
        let mut third = RawClient::attach(&rig, &first.id, 50, 160).await;
        third.read_until("Reply to: three").await;
        rig.session(&["close", &first.id]).await;
        third.read_until("\x1b[?1049l").await;
        let ended = third.updates.next().await.unwrap();
        assert!(
            matches!(&ended, TerminalUpdate::Ended { reason: EndReason::Closed, message, .. }
                if message == "The session was closed."),
            "{ended:?}"
        );
        first.exit_status().await;
        second.exit_status().await;
    }
}

#[tokio::test]
async fn a_parked_terminal_keeps_its_screen_and_sends_the_message_that_wakes_it() {
    let rig = Rig::for_terminals().await;
    let _engine = rig.serve().await;
    for agent in AGENTS {
        let pane = Pane::run(&rig, agent).await;
        pane.say("one").await;
        park(&rig, &pane).await;
        pane.shows("Reply to: one").await;

        // Neither a look nor a resize wakes the session.
        let mut onlooker = RawClient::attach(&rig, &pane.id, 50, 160).await;
        let screen = onlooker.read_until(PARKED_LINE).await;
        assert!(screen.contains("Reply to: one"), "{agent}: {screen}");
        onlooker.resize(&rig, 40, 100).await;
        let session = rig.show(&pane.id).await;
        assert_eq!((session.state, session.phase), (State::Parked, None));
        drop(onlooker);

        pane.type_text("\rtwö\x7fo\r").await;
        pane.shows("Reply to: two").await;
        let requests = rig.model.take_requests("two");
        assert!(requests[0].mentions("Reply to: one"), "{agent}");
    }
}

#[tokio::test]
async fn a_key_that_only_wakes_neither_sends_nor_changes_a_restored_draft() {
    let rig = Rig::for_terminals().await;
    let _engine = rig.serve().await;
    let pane = Pane::run(&rig, "claude").await;
    pane.say("one").await;
    pane.paste("half a thought").await;
    pane.shows("half a thought").await;
    park(&rig, &pane).await;

    // Enter, Backspace, Up, Ctrl+C twice, Ctrl+D and Enter again.
    pane.type_text("\r\x7f\x1b[A\x03\x03\x04\r").await;
    wait_until_awake(&pane).await;
    pane.shows("half a thought").await;
    assert!(!was_sent(&rig, "half a"));
    pane.enter(", finished").await;
    pane.shows("Reply to: half a thought, finished").await;
}

#[tokio::test]
async fn keys_that_are_typed_before_a_dialog_do_not_answer_it_and_become_a_draft() {
    let rig = Rig::for_terminals().await;
    rig.configure("pool.max_processes = 1");
    rig.home.install("git");
    let _engine = rig.serve().await;
    for (agent, trust) in [("claude", "Yes, I trust"), ("codex", "Trust and continue")] {
        // A turn occupies the only slot, so that the keys are certain to come before the dialog.
        let gate = rig.model.hold(agent, "working", "");
        let busy = rig.session(&["new", "--agent", "claude", agent]).await;
        rig.wait_for_session(busy.id.as_str(), |session| session.in_turn)
            .await;

        let folder = rig.home.folder(&format!("untrusted-{agent}"));
        rig.git(&folder, &["init"]).await;
        let run = ["run", agent, "--cwd", folder.to_str().unwrap()];
        let pane = rig.smoorctl_in_pane(&run).await;
        pane.shows("Waiting for a free slot").await;
        let early = format!("1 early {agent}");
        pane.type_text(&format!("\r{early}\r")).await;
        pane.shows("What you have typed is kept.").await;
        gate.open();

        pane.choose("Trust this folder?", trust).await;
        pane.shows(&early).await;
        assert!(!was_sent(&rig, &early), "{agent}");
        pane.enter(" sings").await;
        pane.shows(&format!("Reply to: {early} sings")).await;
    }
}

#[tokio::test]
async fn a_flood_a_stalled_client_and_a_resize_storm_leave_every_session_working() {
    const FLOOD_BYTES: usize = 4 << 20;

    let rig = Rig::for_terminals().await;
    let _engine = rig.serve().await;
    let bystander = Pane::run(&rig, "codex").await;
    let pane = Pane::run(&rig, "claude").await;
    let mut stalled = RawClient::attach(&rig, &pane.id, 50, 160).await;

    // The flood is written to the agent's terminal, as one of the agent's commands could.
    let pid = rig.show(&pane.id).await.pid.unwrap();
    let device = fs::read_link(format!("/proc/{pid}/fd/1")).unwrap();
    let noise = b"\xff\xfe text \x1b]52;c;?\x07\x1b]0;unterminated\x1b[m\r";
    let link = b"\x1b]8;id=a-link-takes-room-in-the-stream-and-none-on-the-screen;\x07";
    let links = link.repeat(FLOOD_BYTES / link.len());
    let flood = [noise.repeat(1000), links, b"\r\nend-of-flood".to_vec()].concat();
    let flooding = tokio::task::spawn_blocking(move || fs::write(device, flood).unwrap());
    bystander.say("meanwhile").await;
    flooding.await.unwrap();
    pane.shows("end-of-flood").await;

    let output = pane
        .expect("the stalled client", stalled.read_until("end-of-flood"))
        .await;
    assert!(output.len() < FLOOD_BYTES / 2, "{} bytes", output.len());
    assert!(!output.contains("]52;"));

    for step in 0..200 {
        let request = stalled.resize_request(1 + step % 70, 1 + step * 7 % 200);
        stalled.sender.send(request).await.unwrap();
    }
    stalled.resize(&rig, u16::MAX, u16::MAX).await;
    stalled.resize(&rig, 0, 0).await;
    drop(stalled);

    // The UI redraws its whole screen for the size of the client that remains.
    pane.resize(120, 40).await;
    pane.stops_showing("end-of-flood").await;
    pane.shows_message_field().await;
    pane.say("afterwards").await;
}
