//! Tests of a terminal's state as a whole. Each client is an emulator that is fed its stream.

use std::num::NonZeroU16;
use std::time::Duration;

use smoor_api::{EndReason, TerminalSize, TerminalTraits, TerminalUpdate};
use tokio::sync::broadcast;
use tokio::time::Instant;

use super::ended::Ended;
use super::process::{Process, ProcessPhase};
use super::screen::ScreenId;
use super::standing::{Stage, Standing};
use super::state::TerminalState;

const ALTERNATE_SCREEN: &str = "\x1b[?1049h\x1b[?1003h\x1b[?2004h";

struct Fixture {
    state: TerminalState,
    screen: ScreenId,
    now: Instant,
}

struct Client {
    name: &'static str,
    terminal: vt100::Parser,
    has_ended: bool,
}

impl Fixture {
    fn new() -> Self {
        Self {
            state: TerminalState::new("id".into(), Standing::starting()),
            screen: ScreenId::default(),
            now: Instant::now(),
        }
    }

    fn update<T>(&mut self, change: impl FnOnce(&mut TerminalState) -> T) -> T {
        let result = change(&mut self.state);
        self.state.settle(self.now);
        result
    }

    fn attach(&mut self, name: &'static str, rows: u16, columns: u16) -> Client {
        let (size, traits) = (TerminalSize { rows, columns }, TerminalTraits::default());
        self.update(|state| state.attach(name.to_owned(), "id".into(), size, traits));
        let cells = |count| NonZeroU16::new(count).unwrap();
        let mut terminal = vt100::Parser::new(cells(rows), cells(columns), 100);
        terminal.process(b"$ run\r\n");
        let mut client = Client {
            name,
            terminal,
            has_ended: false,
        };
        self.read(&mut client);
        client
    }

    fn start(&mut self) {
        self.set_stage(Stage::Starting);
        let process = Process::new(broadcast::Sender::new(1));
        self.screen = self.update(|state| state.begin_process(process));
    }

    fn become_ready(&mut self) {
        self.set_stage(Stage::Running);
        self.advance(ProcessPhase::Ready);
    }

    fn park(&mut self) {
        self.set_stage(Stage::Stopping);
        self.advance(ProcessPhase::Frozen);
        self.output("\x1b[?1049lfarewell");
        self.set_stage(Stage::Dormant {
            is_closed: false,
            problem: None,
        });
    }

    fn advance(&mut self, phase: ProcessPhase) {
        let screen = self.screen;
        self.update(|state| state.advance_process(screen, phase));
    }

    fn set_stage(&mut self, stage: Stage) {
        let standing = Standing {
            stage,
            ..Standing::starting()
        };
        self.update(|state| state.set_standing(standing));
    }

    fn output(&mut self, output: &str) {
        let (screen, now) = (self.screen, self.now);
        self.update(|state| state.process_output(screen, output.as_bytes(), now));
    }

    /// Sends keys from a client, and returns whether they ask for the session to be woken.
    fn press(&mut self, client: &Client, keys: &str) -> bool {
        let now = self.now;
        let keys = self.state.read_keys(client.name, keys.as_bytes());
        self.update(|state| state.accept_keys(client.name, keys, now))
    }

    /// Lets time pass, and returns what has been written to the agent.
    fn input_after(&mut self, milliseconds: u64) -> String {
        self.now += Duration::from_millis(milliseconds);
        self.update(|_| ());
        let mut input = Vec::new();
        self.state.pty_work(self.screen, &mut input);
        String::from_utf8(input).unwrap()
    }

    /// Feeds a client its stream, and returns how many bytes that was.
    fn read(&mut self, client: &mut Client) -> usize {
        let mut length = 0;
        while !client.has_ended
            && let Some((update, _)) = self.state.next_update(client.name, self.now)
        {
            if let TerminalUpdate::Output { data } = &update {
                client.terminal.process(&data.0);
                length += data.0.len();
            }
            client.has_ended = matches!(update, TerminalUpdate::Ended { .. });
        }
        length
    }

    /// Returns the lines that a client shows, without blank ones.
    fn shown(&mut self, client: &mut Client) -> Vec<String> {
        self.read(client);
        let rows = client.terminal.screen().rows(0, 1000);
        let rows = rows.map(|row| row.trim().to_owned());
        rows.filter(|row| !row.is_empty()).collect()
    }
}

#[test]
fn a_parked_terminal_keeps_its_screen_until_the_next_process_draws() {
    let mut fixture = Fixture::new();
    let mut client = fixture.attach("first", 5, 80);
    fixture.start();
    fixture.output(&format!("{ALTERNATE_SCREEN}old reply"));
    fixture.become_ready();
    assert_eq!(fixture.shown(&mut client), ["old reply"]);

    fixture.park();
    let parked = ["old reply", "Parked. Press any key to wake it."];
    assert_eq!(fixture.shown(&mut client), parked);
    let mut late = fixture.attach("late", 9, 60);
    assert_eq!(fixture.shown(&mut late), parked);

    assert!(!fixture.press(&client, "\x1b[I\x1b[<35;1;1M\x1a"));
    assert!(fixture.press(&client, "h"));
    assert!(!fixture.press(&client, "i\r"), "one wake is enough");
    fixture.start();
    fixture.output(ALTERNATE_SCREEN);
    let waking = ["old reply", "Starting… What you have typed is kept."];
    assert_eq!(fixture.shown(&mut client), waking);
    assert_eq!(fixture.input_after(1000), "");

    fixture.output("new screen");
    fixture.become_ready();
    assert_eq!(fixture.shown(&mut client), ["new screen"]);
    assert_eq!(fixture.input_after(0), "\x1b[200~hi\x1b[201~");
    fixture.output("hi");
    assert_eq!(fixture.input_after(450), "\r");
}

#[test]
fn keys_that_follow_the_decision_to_park_are_held_for_the_next_process() {
    let mut fixture = Fixture::new();
    let client = fixture.attach("only", 5, 80);
    fixture.start();
    fixture.become_ready();
    fixture.set_stage(Stage::Stopping);
    assert!(fixture.press(&client, "late"));
    assert_eq!(fixture.input_after(0), "");

    fixture.park();
    fixture.start();
    fixture.become_ready();
    assert_eq!(fixture.input_after(0), "late");
}

#[test]
fn a_dialog_gets_only_the_keys_that_were_pressed_in_sight_of_it() {
    let mut fixture = Fixture::new();
    let client = fixture.attach("only", 5, 80);
    fixture.start();
    fixture.press(&client, "ye");
    fixture.output("Trust?\x1b]7501;state=blocked:kind=permission\x07");
    fixture.press(&client, "s\r");
    assert_eq!(fixture.input_after(600), "");
    fixture.press(&client, "\r");
    assert_eq!(fixture.input_after(0), "\r");

    fixture.become_ready();
    assert_eq!(fixture.input_after(5000), "", "the dialog is still open");
    fixture.output("\x1b]7501;state=idle\x07");
    assert_eq!(fixture.input_after(0), "yes");
    assert_eq!(fixture.input_after(5000), "", "the text is not sent");
}

#[test]
fn the_rest_of_a_message_that_was_begun_blind_does_not_answer_a_prompt() {
    let mut fixture = Fixture::new();
    let client = fixture.attach("only", 5, 80);
    fixture.start();
    fixture.press(&client, "hel");
    fixture.output("\x1b]7501;state=blocked\x07");
    fixture.become_ready();
    fixture.press(&client, "lo\r");
    assert_eq!(fixture.input_after(600), "");
    fixture.press(&client, "2");
    fixture.output("\x1b]7501;state=idle\x07");
    assert_eq!(fixture.input_after(0), "2hello");
}

#[test]
fn keys_that_were_typed_ahead_of_an_attach_do_not_answer_an_open_prompt() {
    let mut fixture = Fixture::new();
    fixture.start();
    fixture.become_ready();
    fixture.output("Allow?\x1b]7501;state=blocked\x07");
    assert_eq!(fixture.input_after(60_000), "");
    let client = fixture.attach("only", 5, 80);
    fixture.press(&client, "\r");
    assert_eq!(fixture.input_after(600), "");
    fixture.press(&client, "\r");
    assert_eq!(fixture.input_after(0), "\r");
}

#[test]
fn a_status_line_says_for_a_while_that_keys_were_kept_from_a_prompt() {
    const NOTICE: &str = "Your keys came too early for this dialog. What you have typed is kept.";
    for is_answered in [false, true] {
        let mut fixture = Fixture::new();
        let mut client = fixture.attach("only", 5, 80);
        fixture.start();
        fixture.become_ready();
        fixture.output(&format!(
            "{ALTERNATE_SCREEN}Allow?\x1b]7501;state=blocked\x07"
        ));
        fixture.press(&client, "y");
        assert_eq!(fixture.input_after(600), "");
        assert_eq!(fixture.shown(&mut client), ["Allow?", NOTICE]);

        if is_answered {
            fixture.press(&client, "n");
            assert_eq!(fixture.input_after(0), "n");
        } else {
            assert_eq!(fixture.input_after(1400), "");
        }
        assert_eq!(fixture.shown(&mut client), ["Allow?"]);
    }
}

#[test]
fn a_message_that_is_typed_across_a_slow_start_arrives_whole() {
    let mut fixture = Fixture::new();
    let client = fixture.attach("only", 5, 80);
    fixture.start();
    fixture.output("Loading");
    fixture.press(&client, "do not ");
    assert_eq!(fixture.input_after(9000), "");
    assert_eq!(fixture.input_after(3000), "");
    fixture.press(&client, "push\r");
    assert_eq!(fixture.input_after(0), "");
    fixture.become_ready();
    assert_eq!(fixture.input_after(0), "do not push");
    assert_eq!(fixture.input_after(2000), "\r");
}

#[test]
fn text_that_no_agent_has_got_is_handed_back_when_the_terminal_ends() {
    let mut fixture = Fixture::new();
    let mut client = fixture.attach("stays", 9, 80);
    fixture.press(&client, "one\rtwo");
    let unsent = fixture.update(|state| state.end(Ended::new(EndReason::Closed, "")));
    assert_eq!(unsent, None);
    let handed_back = [
        "$ run",
        "The agent did not get what you typed:",
        "one",
        "two",
    ];
    assert_eq!(fixture.shown(&mut client), handed_back);
}

#[test]
fn a_terminal_that_ends_without_a_client_gives_up_its_text_once() {
    let mut fixture = Fixture::new();
    let client = fixture.attach("leaves", 9, 80);
    fixture.press(&client, "one\rtwo");
    fixture.update(|state| state.detach(client.name));
    for expected in [Some("one\ntwo"), None] {
        let unsent = fixture.update(|state| state.end(Ended::new(EndReason::Closed, "")));
        assert_eq!(unsent.as_deref(), expected);
    }
}

#[test]
fn a_pasted_draft_comes_before_the_held_text_and_neither_is_sent() {
    let mut fixture = Fixture::new();
    let client = fixture.attach("only", 5, 80);
    fixture.start();
    fixture.output(ALTERNATE_SCREEN);
    fixture.press(&client, " more\r");
    fixture.update(|state| state.paste_draft("one\ntwo"));
    assert_eq!(fixture.input_after(0), "");
    fixture.become_ready();
    assert_eq!(fixture.input_after(0), "\x1b[200~one\ntwo\x1b[201~");
    assert_eq!(fixture.input_after(2000), "\x1b[200~ more\x1b[201~");
    assert_eq!(fixture.input_after(5000), "");
}

#[test]
fn a_dialog_that_the_agent_does_not_report_can_be_answered_after_a_while() {
    let mut fixture = Fixture::new();
    let client = fixture.attach("only", 5, 80);
    fixture.start();
    fixture.output("Update now?");
    fixture.press(&client, "\r");
    assert_eq!(fixture.input_after(8000), "");
    fixture.press(&client, "\r");
    assert_eq!(fixture.input_after(600), "", "nobody reacts at once");
    fixture.press(&client, "\x1b");
    assert_eq!(fixture.input_after(0), "\x1b");
}

#[test]
fn the_client_that_types_sets_the_size_and_a_smaller_one_sees_the_end_of_the_text() {
    let mut fixture = Fixture::new();
    let large = fixture.attach("large", 4, 20);
    let mut small = fixture.attach("small", 2, 5);
    fixture.start();
    fixture.become_ready();
    fixture.output(&format!("{ALTERNATE_SCREEN}one\r\ntwo\r\nthree four"));
    assert_eq!(fixture.shown(&mut small), ["two", "three"]);

    fixture.press(&small, "\x1b[<0;1;1M");
    assert_eq!(fixture.state.size().columns, 20);
    fixture.press(&small, "x");
    assert_eq!(fixture.state.size().columns, 5);
    assert_eq!(fixture.input_after(0), "x");
    fixture.update(|state| state.detach(small.name));
    assert_eq!(fixture.state.size().columns, 20);

    for (reported, used) in [(0, 80), (1, 2), (u16::MAX, 1000)] {
        let (rows, columns) = (4, reported);
        fixture.update(|state| state.resize(large.name, TerminalSize { rows, columns }));
        assert_eq!(fixture.state.size().columns, used);
    }
}

#[test]
fn a_client_that_falls_behind_gets_the_current_screen_instead_of_the_backlog() {
    let mut fixture = Fixture::new();
    let mut client = fixture.attach("slow", 5, 80);
    fixture.start();
    fixture.become_ready();
    fixture.read(&mut client);
    let filler = format!("\x1b]8;;{}\x07", "x".repeat(100_000));
    for _ in 0..30 {
        fixture.output(&filler);
    }
    fixture.output(&format!("{ALTERNATE_SCREEN}the end"));

    assert!(fixture.read(&mut client) < 1_200_000);
    assert_eq!(fixture.shown(&mut client), ["the end"]);
    assert!(client.terminal.screen().bracketed_paste());
}

#[test]
fn a_client_gets_the_scrollback_of_the_main_screen_once_after_its_own_text() {
    let mut fixture = Fixture::new();
    fixture.attach("first", 2, 40);
    fixture.start();
    fixture.become_ready();
    fixture.output("1\r\n2\r\n3\r\n4");
    let mut late = fixture.attach("late", 2, 40);
    fixture.read(&mut late);
    fixture.output("\r\n5");
    fixture.park();
    fixture.read(&mut late);

    let mut history = Vec::new();
    for offset in (1..=late.terminal.screen().scrollback_len()).rev() {
        late.terminal.screen_mut().set_scrollback(offset);
        history.extend(late.terminal.screen().rows(0, 40).next());
    }
    assert_eq!(history, ["$ run", "1", "2", "3"]);
}

#[test]
fn an_agent_that_fails_at_its_start_leaves_only_its_error_in_the_users_terminal() {
    let mut fixture = Fixture::new();
    let mut client = fixture.attach("only", 9, 80);
    fixture.start();
    fixture.output("unknown option\r\n");
    fixture.read(&mut client);
    fixture.advance(ProcessPhase::Exited);
    fixture.update(|state| state.end(Ended::new(EndReason::Exited, "")));
    fixture.read(&mut client);
    assert!(!client.has_ended, "the last output is still being read");

    fixture.output("see the help\r\n");
    let screen = fixture.screen;
    fixture.update(|state| state.remove_process(screen));
    let shown = fixture.shown(&mut client);
    assert_eq!(shown, ["$ run", "unknown option", "see the help"]);
    assert!(client.has_ended);
    assert_eq!(client.terminal.screen().cursor_position(), (3, 0));
}

#[test]
fn input_for_an_agent_that_reads_none_is_bounded() {
    let mut fixture = Fixture::new();
    let client = fixture.attach("only", 5, 80);
    fixture.start();
    fixture.become_ready();
    let megabyte = "x".repeat(1 << 20);
    for _ in 0..4 {
        assert!(fixture.state.has_room_for_input());
        fixture.press(&client, &megabyte);
    }
    assert!(!fixture.state.has_room_for_input());
    assert_eq!(fixture.input_after(0).len(), 4 << 20);
    assert!(fixture.state.has_room_for_input());
}
