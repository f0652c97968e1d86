//! Tests of how a step recovers from a rule that panics.

use jiff::Timestamp;

use super::*;
use crate::agent::{Exit, ExitStatus};
use crate::board::Generation;
use crate::session::{CloseCause, InactiveState, SessionRecord};

fn at(seconds: u64) -> Now {
    Now {
        wall: Timestamp::UNIX_EPOCH,
        awake: Duration::from_secs(seconds),
    }
}

fn start_session(board: &mut Board, id: &str, second: u64) {
    let new = NewSession {
        id: id.into(),
        agent: "agent".into(),
        folder: "/shop".into(),
        model: None,
        effort: None,
        permission_mode: None,
        ignores_invalid_settings: false,
        interface: Interface::Chat,
        terminal_options: Vec::new(),
        message: Some("hello".into()),
        wait: false,
        replies_at_once: false,
    };
    let caller = Caller(second);
    board.step(Input::Start { caller, new }, at(second));
}

/// Changes a session with `damage` and then panics, to test how the board recovers.
fn panic_in_rule(board: &mut Board, id: &str, damage: fn(&mut Session)) -> Vec<Effect> {
    Step::run(board, at(3), |step| {
        step.apply(&id.into(), |session, _| {
            damage(session);
            panic!("this rule is meant to panic");
        });
    })
}

#[test]
fn a_rule_that_panics_answers_its_caller_and_frees_its_slot_and_spares_other_sessions() {
    let half_finished_changes: [fn(&mut Session); 3] = [
        |_| (),
        |session| _ = session.outbox_mut().take_all(),
        |session| _ = session.take_process(),
    ];
    for damage in half_finished_changes {
        let mut board = Board::new(Limits::default(), Vec::new());
        start_session(&mut board, "faulty", 1);
        start_session(&mut board, "bystander", 2);

        let effects = panic_in_rule(&mut board, "faulty", damage);

        let replies: Vec<_> = effects
            .iter()
            .filter(|effect| matches!(effect, Effect::Reply { .. }))
            .collect();
        let refusal = Effect::Reply {
            caller: Caller(1),
            outcome: Err(Refusal::Internal),
        };
        assert_eq!(replies, [&refusal]);
        let generation = Generation(1);
        assert!(effects.contains(&Effect::StopProcess { generation }));

        let exit = Exit {
            status: ExitStatus::Signal(15),
            stderr: String::new(),
        };
        board.step(Input::ProcessExited { generation, exit }, at(4));
        assert_eq!(board.pool_usage().used, 1);
        assert_eq!(
            board.session_of_process(Generation(2)),
            Some(&"bystander".into())
        );
    }
}

#[test]
fn a_bulk_action_is_answered_although_one_of_its_sessions_panics() {
    let lost = InactiveState::closed(Timestamp::UNIX_EPOCH, CloseCause::Lost);
    let record = SessionRecord::new("lost".into(), "agent".into(), lost);
    let mut board = Board::new(Limits::default(), vec![record]);
    let (caller, action) = (Caller(1), BulkAction::RestoreLost);
    board.step(Input::ActOnMany { caller, action }, at(1));

    let effects = panic_in_rule(&mut board, "lost", |_| ());

    let outcomes = vec![("lost".into(), Err(Refusal::Internal))];
    assert!(effects.contains(&Effect::BulkReply { caller, outcomes }));
}
