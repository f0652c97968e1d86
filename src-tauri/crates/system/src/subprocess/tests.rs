//! Tests of the time limit, the output limit and dialogues, with `sh` as the program.

use super::*;

const LONG: Duration = Duration::from_secs(60);

fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    command
}

/// A dialogue that writes one line, and finishes at the first line that it reads.
#[derive(Default)]
struct OneQuestion {
    answer: Vec<u8>,
}

impl Dialogue for OneQuestion {
    fn on_start(&mut self, _pid: u32) -> DialogueAction {
        DialogueAction::Write(vec!["ping".to_owned()])
    }

    fn on_line(&mut self, line: &[u8]) -> DialogueAction {
        self.answer = line.to_vec();
        DialogueAction::Finish
    }
}

#[test]
fn all_output_is_returned_while_a_child_holds_the_pipes() {
    let script = "sleep 600 & echo $! >&2; head -c 1000000 /dev/zero; printf end; exit 7";
    let output = run(&mut shell(script), LONG, Streams::Captured).unwrap();
    let daemon = String::from_utf8(output.stderr).unwrap();
    assert!(
        shell(&format!("kill {daemon}")).status().unwrap().success(),
        "the child was not left running"
    );
    assert_eq!(
        (output.status.code(), output.stdout.len()),
        (Some(7), 1_000_003)
    );
    assert!(output.stdout.ends_with(b"end"));
}

#[test]
fn a_program_that_ignores_the_request_to_end_is_killed_at_its_time_limit() {
    let outcome = run(
        &mut shell("trap '' TERM; sleep 600"),
        Duration::from_millis(200),
        Streams::Captured,
    );
    assert!(
        matches!(outcome, Err(SubprocessError::TimedOut(_))),
        "{outcome:?}"
    );
}

#[test]
fn endless_output_is_an_error() {
    let outcome = run(&mut shell("cat /dev/zero"), LONG, Streams::Captured);
    assert!(matches!(outcome, Err(SubprocessError::TooMuchOutput)));
}

#[test]
fn a_dialogue_ends_whether_or_not_the_program_exits_when_its_input_closes() {
    for (script, exits_by_itself) in [("cat", true), ("cat; sleep 600", false)] {
        let mut dialogue = OneQuestion::default();
        let output = run(&mut shell(script), LONG, Streams::Dialogue(&mut dialogue)).unwrap();
        assert_eq!(
            (dialogue.answer.as_slice(), output.status.success()),
            (&b"ping"[..], exits_by_itself)
        );
    }
}
