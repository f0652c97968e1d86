//! What a card shows, and which settings carry over to a new process or conversation.

use pretty_assertions::assert_eq;
use smoor_core::agent::{AgentEvent, Choice, Launch};
use smoor_core::board::{Action, NewSession};
use smoor_core::catalog::{Payer, UsageWindow};
use smoor_core::conversation::{Entry, Role};
use smoor_core::session::{Phase, Preference, SessionRecord, State};
use smoor_core::warm::WarmMode;

use crate::world::{World, new_session, set};

fn said(role: Role, text: &str) -> AgentEvent {
    AgentEvent::Entry(Entry {
        id: text.into(),
        role,
        text: text.into(),
        at: None,
        detail: None,
    })
}

fn window(label: &str, used: f64) -> UsageWindow {
    UsageWindow {
        label: label.into(),
        used_percent: Some(used),
        resets_at: None,
    }
}

#[test]
fn a_card_shows_what_its_process_reports_until_the_process_ends() {
    let mut world = World::with(State::Live);
    let windows = [
        window("5 hours", 10.0),
        window("a week", 20.0),
        window("5 hours", 30.0),
    ];
    for window in windows.iter() {
        world.agent_reports("s", AgentEvent::UsageWindow(window.clone()));
    }
    for event in [
        AgentEvent::ContextSize(200_000),
        AgentEvent::Memory(4_096),
        AgentEvent::UnsavedMessages(vec!["later".into()]),
        AgentEvent::Idle { background: 2 },
    ] {
        world.agent_reports("s", event);
    }
    let card = world.session("s");
    assert_eq!(
        (card.context_size(), card.memory(), card.background()),
        (Some(200_000), Some(4_096), 2)
    );
    assert_eq!(
        card.usage_windows(),
        [windows[2].clone(), windows[1].clone()]
    );
    assert_eq!(
        (card.held_messages(), card.is_external()),
        (&["later".into()][..], false)
    );

    world.perform("s", Action::Close).unwrap();
    let card = world.session("s");
    assert_eq!(
        (
            card.context_size(),
            card.memory(),
            card.background(),
            card.held_messages().len()
        ),
        (None, None, 0, 0)
    );
}

#[test]
fn a_card_shows_the_agents_last_reply_and_the_chosen_model_until_the_agent_replies() {
    let mut world = World::with(State::Live);
    world.agent_reports(
        "s",
        AgentEvent::TurnInfo {
            id: "s".into(),
            model: "large-2".into(),
        },
    );
    world.agent_reports(
        "s",
        AgentEvent::ChoiceApplied(Choice::Model("large".into())),
    );
    world.agent_reports("s", said(Role::User, "Well?"));
    assert_eq!(
        (world.session("s").model(), world.session("s").last_reply()),
        (Some("large"), None)
    );
    world.agent_reports("s", said(Role::Assistant, "Done"));
    assert_eq!(
        (world.session("s").model(), world.session("s").last_reply()),
        (Some("large-2"), Some("Done"))
    );
}

#[test]
fn a_change_of_who_pays_is_shown_even_on_a_new_session_of_that_agent() {
    let mut world = World::with(State::Live);
    for _ in 0..2 {
        world.agent_reports("s", AgentEvent::Payer(Payer::Subscription));
    }
    assert_eq!(
        (
            world.session("s").payer(),
            world.session("s").former_payer()
        ),
        (Some(Payer::Subscription), None)
    );

    for (id, agent, former) in [
        ("alien", "other", None),
        ("next", "agent", Some(Payer::Subscription)),
    ] {
        world.start_as(NewSession {
            agent: agent.into(),
            ..new_session(id, "first")
        });
        world.settle();
        world.agent_reports(id, AgentEvent::Payer(Payer::ApiKey));
        assert_eq!(
            (world.session(id).payer(), world.session(id).former_payer()),
            (Some(Payer::ApiKey), former)
        );
    }
}

#[test]
fn what_was_chosen_for_a_session_reaches_its_process_and_outlasts_a_clear() {
    let mut world = World::new(1);
    let [model, effort, permission_mode] =
        ["large", "low", "plan"].map(|text| Some(text.to_owned()));
    world.start_as(NewSession {
        model,
        effort,
        permission_mode,
        ..new_session("s", "first")
    });
    world.settle();
    let Launch {
        model,
        effort,
        permission_mode,
        ..
    } = &world.process("s").launch;
    assert_eq!(
        [model, effort, permission_mode].map(Option::as_deref),
        ["large", "low", "plan"].map(Some)
    );
    assert!(!world.session("s").is_pinned() && !world.session("s").has_own_warm_mode());

    for action in [
        set(Preference::Pinned(true)),
        set(Preference::Budget("5".parse().ok())),
        set(Preference::WarmMode(Some(WarmMode::Auto))),
    ] {
        world.perform("s", action).unwrap();
    }
    world.agent_reports("s", AgentEvent::Payer(Payer::ApiKey));
    world.find("s");
    world.agent_reports("s", AgentEvent::Cleared("successor".into()));
    world.settle();
    let (old, successor) = (
        world.store[&"s".into()].clone(),
        &world.store[&"successor".into()],
    );
    assert_eq!(
        *successor,
        SessionRecord {
            id: "successor".into(),
            title: None,
            inactive_state: successor.inactive_state,
            unseen: successor.unseen.clone(),
            ..old
        }
    );
    let card = world.session("successor");
    assert_eq!(
        [
            card.model(),
            card.preferences().effort.as_deref(),
            card.preferences().permission_mode.as_deref()
        ],
        ["large", "low", "plan"].map(Some)
    );
    assert!(card.is_pinned() && card.has_own_warm_mode());
}

#[test]
fn a_new_session_is_live_from_the_start_and_is_stored_as_begun_before_its_message_goes() {
    let mut world = World::new(1);
    world.start("s");
    let card = world.session("s");
    assert_eq!(
        (card.state(), card.phase(), card.is_new()),
        (State::Live, Some(Phase::Starting), true)
    );
    world.advance(world.generation("s"));
    assert!(!world.writes[0].1.is_new);
    world.settle();
    assert!(!world.session("s").is_new());
}

#[test]
fn a_process_that_is_being_given_up_shows_as_stopping() {
    let mut world = World::with(State::Live);
    world.agent_reports(
        "s",
        AgentEvent::TurnInfo {
            id: "another".into(),
            model: "large".into(),
        },
    );
    assert_eq!(world.session("s").phase(), Some(Phase::Stopping));
    let caller = world.ask("s", Action::Interrupt);
    assert_eq!(
        world.reply(caller),
        Some(Ok(())),
        "there is nobody left to ask"
    );
}
