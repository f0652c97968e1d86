//! What an agent reports beside its conversation, and how its turns are said to have ended.

use pretty_assertions::assert_eq;
use smoor_core::agent::{
    AgentCommand, AgentEvent, AgentInfo, Answer, Choice, PermissionMode, Permissions, Prompt,
    Question, ReplyFormat,
};
use smoor_core::board::{Action, Input, RestoreOptions};
use smoor_core::catalog::Payer;
use smoor_core::notices::Notice;
use smoor_core::session::{
    Activity, ActivitySource, Attention, Holder, Location, Preference, State, TurnOutcome,
};
use smoor_core::warm::WarmEnd;
use smoor_core::{Money, Refusal};

use crate::world::{IDLE, World, billed, restore, send, set};

#[test]
fn retries_are_one_line_that_goes_once_a_request_gets_through() {
    let mut world = World::with(State::Live);
    let warning = Notice::warning("A server failed.");
    for notice in [
        Notice::retry("Retry 1"),
        warning.clone(),
        Notice::retry("Retry 2"),
        warning.clone(),
    ] {
        world.agent_reports("s", AgentEvent::Notice(notice));
    }
    assert_eq!(
        world.session("s").notices(),
        [warning.clone(), Notice::retry("Retry 2")]
    );

    world.agent_reports("s", billed(1));
    assert_eq!(world.session("s").notices(), [warning]);
}

#[test]
fn an_event_is_shown_again_after_a_dismissal() {
    let mut world = World::with(State::Idle);
    let lost = Notice::warning("A write was lost.");
    world.agent_reports("s", AgentEvent::Notice(lost.clone()));
    world.perform("s", Action::DismissNotices).unwrap();
    world.agent_reports("s", AgentEvent::Notice(lost.clone()));
    assert_eq!(world.session("s").notices(), [lost]);
}

#[test]
fn a_parked_session_is_marked_as_unchecked_until_it_gets_a_mode_that_has_checks() {
    let agent = AgentInfo {
        id: "agent".into(),
        name: "Agent".into(),
        can_host: true,
        permission_modes: vec![
            PermissionMode::new("ask", "Ask", ""),
            PermissionMode {
                inherits_checks: true,
                ..PermissionMode::new("plan", "Plan", "")
            },
            PermissionMode {
                skips_checks: true,
                ..PermissionMode::new("free", "Free", "")
            },
        ],
        model_prefix: None,
        steers: false,
        caching: Default::default(),
    };
    for (mode, stays_marked) in [
        ("ask", false),
        ("plan", true),
        ("free", true),
        ("novel", true),
    ] {
        let mut world = World::new(1);
        world.board = world.board.with_agents(vec![agent.clone()]);
        world.idle(&["s"]);
        let permissions = Permissions {
            mode: "free".into(),
            sandbox: None,
            skips_checks: true,
        };
        world.agent_reports("s", AgentEvent::Permissions(permissions));
        world.perform("s", Action::Park).unwrap();
        assert!(world.store[&"s".into()].ran_unchecked);

        let choice = Preference::Agent(Choice::Mode(mode.into()));
        world.perform("s", set(choice)).unwrap();
        assert_eq!(world.session("s").ran_unchecked(), stays_marked, "{mode}");
    }
}

#[test]
fn a_dismissed_standing_warning_stays_away_until_another_process_reports_it() {
    let mut world = World::with(State::Idle);
    let failed = AgentEvent::Notice(Notice::persistent("A server failed."));
    world.agent_reports("s", failed.clone());
    world.perform("s", Action::DismissNotices).unwrap();
    world.agent_reports("s", failed.clone());
    assert_eq!(world.session("s").notices(), []);

    world.perform("s", Action::Park).unwrap();
    world.perform("s", restore()).unwrap();
    world.agent_reports("s", failed);
    assert_eq!(world.session("s").notices().len(), 1);
}

#[test]
fn only_a_turn_that_ran_to_its_end_has_finished() {
    let endings: [(fn(&mut World), _, _); 6] = [
        (|_| (), TurnOutcome::Finished, Some(Attention::Finished)),
        (
            |world| _ = world.ask("s", Action::Interrupt),
            TurnOutcome::Interrupted,
            None,
        ),
        (
            |world| world.agent_reports("s", AgentEvent::TurnFailed("no".into())),
            TurnOutcome::Failed,
            Some(Attention::Error),
        ),
        (
            |world| world.agent_reports("s", AgentEvent::TurnBlocked("no".into())),
            TurnOutcome::Blocked,
            Some(Attention::Error),
        ),
        (
            |world| world.agent_reports("s", AgentEvent::LimitReached("no".into())),
            TurnOutcome::Limit,
            Some(Attention::Limit),
        ),
        (
            |world| {
                world.set_budgets("off", "1");
                world.step(Input::SpentToday(Money(u64::MAX.into())));
                world.set_budgets("off", "off");
            },
            TurnOutcome::Budget,
            Some(Attention::Budget),
        ),
    ];
    for (end, outcome, attention) in endings {
        let mut world = World::with(State::Live);
        end(&mut world);
        world.agent_reports("s", IDLE);
        let card = world.session("s");
        assert_eq!(
            (card.last_turn(), card.attention().map(|(need, _)| need)),
            (Some(outcome), attention)
        );

        world.perform("s", send("again")).unwrap();
        assert_eq!(world.session("s").last_turn(), None);
    }
}

#[test]
fn a_turn_that_completes_before_a_budgets_interrupt_arrives_has_finished() {
    let mut world = World::with(State::Live);
    world.set_budgets("off", "1");
    world.step(Input::SpentToday(Money(u64::MAX.into())));
    assert_eq!(
        world.process("s").commands.last(),
        Some(&AgentCommand::Interrupt)
    );
    assert_eq!(
        world.session("s").attention(),
        None,
        "nothing is announced before the turn ends"
    );

    world.agent_reports("s", AgentEvent::TurnCompleted);
    world.agent_reports("s", IDLE);
    let card = world.session("s");
    assert_eq!(
        (card.last_turn(), card.budget_alert()),
        (Some(TurnOutcome::Finished), None)
    );
    assert!(card.budget_block().is_some());
}

#[test]
fn a_budget_that_is_passed_between_a_turns_end_and_the_idle_report_stops_nothing() {
    let mut world = World::with(State::Live);
    world.set_budgets("off", "1");
    world.agent_reports("s", AgentEvent::TurnCompleted);
    world.step(Input::SpentToday(Money(u64::MAX.into())));
    world.agent_reports("s", IDLE);
    assert_eq!(world.session("s").last_turn(), Some(TurnOutcome::Finished));
}

#[test]
fn paid_overage_in_any_session_stops_the_pings_of_that_subscription() {
    let mut world = World::keeping_warm();
    world.idle(&["other"]);
    world.agent_reports("s", AgentEvent::Payer(Payer::ApiKey));
    world.agent_reports("other", AgentEvent::Overage(true));
    assert_eq!(
        (world.period("s"), world.session("other").is_in_overage()),
        ((true, None), true)
    );

    world.agent_reports("s", AgentEvent::Payer(Payer::Subscription));
    assert_eq!(world.period("s"), (false, Some(WarmEnd::Overage)));
}

#[test]
fn a_mode_is_passed_on_only_if_it_was_chosen_and_no_terminal_has_had_the_session_since() {
    let mut world = World::new(1);
    world.find("s");
    world.perform("s", restore()).unwrap();
    let mode_of_next_process = |world: &mut World| {
        world.perform("s", Action::Park).unwrap();
        world.perform("s", restore()).unwrap();
        world.process("s").launch.permission_mode.clone()
    };
    let from_settings = Permissions {
        mode: "acceptEdits".into(),
        sandbox: None,
        skips_checks: false,
    };
    world.agent_reports("s", AgentEvent::Permissions(from_settings));
    assert_eq!(mode_of_next_process(&mut world), None);

    world.agent_reports("s", AgentEvent::ChoiceApplied(Choice::Mode("plan".into())));
    assert_eq!(mode_of_next_process(&mut world).unwrap(), "plan");
    world.agent_reports("s", AgentEvent::ModeCleared);
    assert_eq!(mode_of_next_process(&mut world), None);

    world.agent_reports("s", AgentEvent::ChoiceApplied(Choice::Mode("plan".into())));

    world.perform("s", Action::Park).unwrap();
    let terminal = Holder {
        agent: "agent".into(),
        session: "s".into(),
        pid: Some(7),
        location: Location::Local,
        activity_source: ActivitySource::Reported(Activity::Idle),
    };
    world.step(Input::ExternalProcessesListed(vec![terminal]));
    world.step(Input::ExternalProcessesListed(Vec::new()));
    world.perform("s", restore()).unwrap();
    assert_eq!(world.process("s").launch.permission_mode, None);
}

#[test]
fn consent_to_invalid_settings_holds_for_one_start() {
    let mut world = World::with(State::Parked);
    world
        .perform(
            "s",
            Action::Restore(RestoreOptions {
                ignores_invalid_settings: true,
                ..RestoreOptions::default()
            }),
        )
        .unwrap();
    assert!(world.process("s").launch.ignores_invalid_settings);

    world.perform("s", Action::Park).unwrap();
    world.perform("s", send("more")).unwrap();
    assert!(!world.process("s").launch.ignores_invalid_settings);
}

#[test]
fn a_reply_that_a_form_cannot_take_is_refused_without_being_repeated_and_leaves_it_open() {
    let question = |format, is_optional| Question {
        text: "Field".into(),
        options: vec!["Red, dark".into(), "Red".into()],
        format,
        is_optional,
        ..Question::default()
    };
    let cases = [
        (question(ReplyFormat::Integer, false), "7.5", " 7 "),
        (question(ReplyFormat::Number, false), "NaN", "7.5"),
        (
            question(ReplyFormat::Choice, false),
            "Red, Red",
            "red, DARK",
        ),
        (question(ReplyFormat::Text, false), "\t", "anything"),
        (question(ReplyFormat::Integer, true), "hunter2", ""),
    ];
    for (question, bad, good) in cases {
        let mut world = World::with(State::Live);
        world.agent_reports(
            "s",
            AgentEvent::PromptOpened(Prompt::questions("form".into(), vec![question])),
        );
        let reply = |text: &str| Action::Answer {
            prompt: None,
            answer: Answer::Replies(vec![text.into()]),
            wait: false,
        };

        let refusal = world.perform("s", reply(bad)).unwrap_err();

        assert!(
            matches!(refusal, Refusal::InvalidReply { .. }) && !refusal.to_string().contains(bad),
            "{refusal}"
        );
        assert_eq!(world.perform("s", reply(good)), Ok(()));
    }
}
