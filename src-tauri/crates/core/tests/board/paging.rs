//! The board's filter, and the sessions that a client with paging holds.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use pretty_assertions::assert_eq;
use smoor_core::board::{Action, Input, PagedView, Paging, SessionFilter, ViewChanges};
use smoor_core::session::{AttentionKind, ExternalExit, Facts, Preference};

use crate::world::{World, asked, conversation, restore, set, summary};

/// A simulated client that applies each change to its partial copy of the board, and fails the test
/// on a change that makes no sense.
struct Client {
    view: PagedView,
    /// The title of each session in the simulated client's copy of the board, by id.
    titles: BTreeMap<String, String>,
}

impl Client {
    fn new(world: &World, paging: Paging) -> Self {
        let mut client = Self {
            view: PagedView::new(paging),
            titles: BTreeMap::new(),
        };
        let snapshot = client.view.snapshot(&world.board);
        client.apply(&snapshot);
        client
    }

    /// Updates the simulated client after a session has changed, and returns how many sessions the
    /// client was sent.
    fn hear_of(&mut self, world: &World, id: &str) -> usize {
        let changes = self.view.update(&world.board, &BTreeSet::from([id.into()]));
        self.apply(&changes)
    }

    /// Changes which closed sessions the simulated client asks for, and returns how many sessions
    /// the client was sent.
    fn ask_for(&mut self, world: &World, paging: Paging) -> usize {
        let changes = self.view.set_paging(&world.board, paging);
        self.apply(&changes)
    }

    fn apply(&mut self, changes: &ViewChanges) -> usize {
        for id in &changes.removed {
            assert!(
                self.titles.remove(id.as_str()).is_some(),
                "{id} was not held"
            );
        }
        for session in &changes.sessions {
            self.titles
                .insert(session.id().to_string(), session.title().to_owned());
        }
        changes.sessions.len()
    }

    fn hidden(&self) -> Vec<&str> {
        self.view.hidden().map(|id| id.as_str()).collect()
    }

    fn shown(&self) -> Vec<&str> {
        let held = self.titles.keys().map(String::as_str);
        held.filter(|id| !self.hidden().contains(id)).collect()
    }
}

/// Creates a simulated board with the closed sessions "1" to "5", of which "5" is the newest.
fn with_history() -> World {
    let mut world = World::new(4);
    for second in 1..=5 {
        let facts = Facts {
            title: Some(format!(
                "Task {}",
                if second % 2 == 0 { "Even" } else { "Odd" }
            )),
            folder: Some("/shop".into()),
            branch: Some("main".into()),
            last_activity: Timestamp::from_second(second).ok(),
            ..conversation()
        };
        world.scan(summary(&second.to_string(), facts));
    }
    world
}

#[test]
fn a_session_beyond_the_page_is_counted_exactly_while_it_has_a_card() {
    let mut world = with_history();
    let mut client = Client::new(&world, newest(2));
    for (parent, count) in [(Some("5"), 4), (Some("5"), 4), (None, 5), (Some("5"), 4)] {
        let facts = Facts {
            subagent_of: parent.map(Into::into),
            last_activity: Timestamp::from_second(1).ok(),
            ..conversation()
        };
        world.scan(summary("1", facts));
        assert_eq!(client.hear_of(&world, "1"), 0);
        assert_eq!(client.view.closed_count(), count);
    }
}

fn newest(closed_limit: usize) -> Paging {
    Paging {
        closed_limit,
        ..Paging::default()
    }
}

fn with_text(text: &str) -> SessionFilter {
    SessionFilter {
        text: text.to_owned(),
        ..SessionFilter::default()
    }
}

#[test]
fn a_larger_limit_sends_only_the_next_page_and_an_older_revision_is_ignored() {
    let world = with_history();
    let mut client = Client::new(&world, newest(2));
    assert_eq!(client.shown(), ["4", "5"]);
    assert_eq!(client.view.closed_count(), 5);

    let revised = |limit, revision| Paging {
        revision,
        ..newest(limit)
    };
    assert_eq!(client.ask_for(&world, revised(4, 2)), 2);
    client.ask_for(&world, revised(3, 1));
    assert_eq!(client.shown(), ["2", "3", "4", "5"]);
}

#[test]
fn the_page_stays_full_and_without_gaps_as_sessions_are_restored_closed_and_forgotten() {
    let mut world = with_history();
    let mut client = Client::new(&world, newest(2));

    world.perform("1", restore()).unwrap();
    client.hear_of(&world, "1");
    assert_eq!(client.shown(), ["1", "4", "5"]);
    assert_eq!(client.view.closed_count(), 4);

    world.perform("1", Action::Close).unwrap();
    client.hear_of(&world, "1");
    assert_eq!(client.shown(), ["1", "5"]);
    assert_eq!(client.view.closed_count(), 5);

    let forgotten = Facts {
        is_forgotten: true,
        ..conversation()
    };
    world.scan(summary("5", forgotten));
    client.hear_of(&world, "5");
    assert_eq!(client.shown(), ["1", "4"]);
    assert_eq!(client.view.closed_count(), 4);
}

#[test]
fn a_rename_is_sent_only_if_the_session_is_held_or_now_matches_the_filter() {
    let mut world = with_history();
    let paging = Paging {
        filter: with_text("even"),
        ..newest(9)
    };
    let mut client = Client::new(&world, paging);
    let mut rename = |client: &mut Client, id, name: &str| {
        let name = Preference::Name(Some(name.to_owned()));
        world.perform(id, set(name)).unwrap();
        client.hear_of(&world, id)
    };
    assert_eq!(rename(&mut client, "1", "other"), 0);
    assert_eq!(rename(&mut client, "3", "seven"), 1);
    assert_eq!(rename(&mut client, "4", "even better"), 1);
    assert_eq!(rename(&mut client, "2", "other"), 0);
    assert_eq!(client.shown(), ["3", "4"]);
    assert_eq!(client.titles["4"], "even better");
}

#[test]
fn open_lost_and_included_sessions_are_held_but_hidden_where_they_do_not_belong() {
    let mut world = with_history();
    world.step(Input::ExternalProcessExited(ExternalExit {
        session: "3".into(),
        was_killed: true,
        lacks_reply: false,
    }));
    world.idle(&["open"]);
    let paging = Paging {
        filter: with_text("even"),
        include: vec!["2".into(), "unknown".into()],
        ..newest(1)
    };
    let mut client = Client::new(&world, paging);
    assert_eq!(client.shown(), ["4"]);
    assert_eq!(client.hidden(), ["2", "3", "open"]);

    let name = Preference::Name(Some("even".to_owned()));
    world.perform("open", set(name)).unwrap();
    client.hear_of(&world, "open");
    assert_eq!(client.shown(), ["4", "open"]);
}

#[test]
fn a_session_must_meet_every_condition_of_the_filter() {
    let mut world = with_history();
    world.find("abc987");
    world.idle(&["asking"]);
    world.agent_reports("asking", asked("prompt"));
    let matching = |filter| {
        let paging = Paging {
            filter,
            ..newest(9)
        };
        Client::new(&world, paging).shown().join(" ")
    };
    assert_eq!(matching(with_text(" MAIN even\tshop ")), "2 4");
    assert_eq!(matching(with_text("odd 3")), "3");
    assert_eq!(matching(with_text("odd even")), "");
    assert_eq!(matching(with_text("ABC9")), "abc987");
    assert_eq!(matching(with_text("987")), "");
    let of_agent = |agent: &str| SessionFilter {
        agent: Some(agent.into()),
        ..with_text("even")
    };
    assert_eq!(matching(of_agent("agent")), "2 4");
    assert_eq!(matching(of_agent("other")), "");
    let blocked = SessionFilter {
        attention_kind: Some(AttentionKind::Blocked),
        ..SessionFilter::default()
    };
    assert_eq!(matching(blocked), "asking");
}
