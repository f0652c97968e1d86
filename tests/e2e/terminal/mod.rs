//! Terminal sessions: each agent's real terminal UI, hosted by the engine and used through tmux.

mod attach;
mod claude;
mod codex;
mod on_demand;
mod run;
mod screen;
mod switching;
mod untouched;

use std::collections::BTreeSet;
use std::ops::Deref;

use smoor_api::{BoardMirror, Client, ListRequest, Session, WatchRequest};
use smoor_testkit::{ModelRequest, Tmux};

use crate::rig::Rig;

/// The marks with which the two agents' message fields begin.
const FIELD_MARKS: [char; 2] = ['❯', '›'];

impl Rig {
    /// Returns a rig in which the terminal UIs of both agents start without a dialog.
    pub(crate) async fn for_terminals() -> Self {
        let rig = Self::with_codex().await;
        rig.home.skip_onboarding(&rig.project);
        rig
    }

    /// Runs `smoorctl` in the project, in a new tmux pane. This waits for nothing.
    pub(crate) async fn smoorctl_in_pane(&self, arguments: &[&str]) -> Tmux<'_> {
        let command = [&[self.smoorctl.to_str().unwrap()], arguments].concat();
        Tmux::run(&self.home, &self.project, &command).await
    }

    /// Like [`run_in_lasting_pane`](Self::run_in_lasting_pane), for a `smoorctl` command.
    pub(crate) async fn smoorctl_in_lasting_pane(&self, arguments: &[&str]) -> Tmux<'_> {
        let command = [&[self.smoorctl.to_str().unwrap()], arguments].concat();
        self.run_in_lasting_pane(&command).await
    }

    /// Runs a command that exits at once in a new pane. The pane outlives the command, because tmux
    /// can lose the last output of a pane that is ending.
    pub(crate) async fn run_in_lasting_pane(&self, command: &[&str]) -> Tmux<'_> {
        let script = r#""$@"; status=$?; sleep 1; exit $status"#;
        let command = [&["sh", "-c", script, "sh"], command].concat();
        Tmux::run(&self.home, &self.project, &command).await
    }
}

/// A tmux pane that shows a terminal session. It also has the methods of [`Tmux`].
pub(crate) struct Pane<'a> {
    /// The session's id. A test that moves to another conversation must update this.
    pub id: String,
    rig: &'a Rig,
    tmux: Tmux<'a>,
}

impl<'a> Deref for Pane<'a> {
    type Target = Tmux<'a>;

    fn deref(&self) -> &Tmux<'a> {
        &self.tmux
    }
}

impl<'a> Pane<'a> {
    /// Runs `smoorctl run AGENT` in a new pane, and waits until the agent's UI is ready.
    pub(crate) async fn run(rig: &'a Rig, agent: &str) -> Self {
        Self::start(rig, &["run", agent]).await
    }

    /// Runs a `smoorctl` command that starts an agent's UI in a new pane, and waits until that UI
    /// is ready. No other agent may start meanwhile.
    pub(crate) async fn start(rig: &'a Rig, arguments: &[&str]) -> Self {
        let earlier = running_pids(rig).await;
        let tmux = rig.smoorctl_in_pane(arguments).await;
        let started = |board: &BoardMirror| {
            let mut running = board
                .sessions
                .values()
                .filter(|session| is_running(session));
            let session = running.find(|session| !earlier.contains(&session.pid))?;
            Some(session.id.to_string())
        };
        let id = tmux.expect("the agent to start", watch(rig, started)).await;
        let pane = Self::showing(rig, tmux, &id);
        pane.shows_message_field().await;
        pane
    }

    /// Runs `smoorctl attach ID` in a new pane, and waits until the agent's UI is ready.
    pub(crate) async fn attach(rig: &'a Rig, id: &str) -> Self {
        let pane = Self::showing(rig, rig.smoorctl_in_pane(&["attach", id]).await, id);
        pane.shows_message_field().await;
        pane.wait_until("the agent to run", is_running).await;
        pane
    }

    /// Wraps a pane that shows, or is about to show, the session with this id.
    pub(crate) fn showing(rig: &'a Rig, tmux: Tmux<'a>, id: &str) -> Self {
        let id = id.to_owned();
        Self { id, rig, tmux }
    }

    /// Enters a message, and waits until its turn has ended and the screen shows "Reply to: " and
    /// the message. Returns the request that reached the model.
    pub(crate) async fn say(&self, message: &str) -> ModelRequest {
        let (model, reply) = (&self.rig.model, format!("Reply to: {message}"));
        // The reply is held, so that the turn's end cannot be confused with the time before it.
        let gate = model.hold(message, &reply, "");
        self.paste(message).await;
        // A short message can also be part of a word elsewhere on the screen.
        let is_in_field = |screen: &str| {
            let below_mark = screen.rsplit_once(FIELD_MARKS);
            below_mark.is_some_and(|(_, field)| field.contains(message))
        };
        self.wait_for_screen(&format!("{message:?} in the field"), is_in_field)
            .await;
        self.press("Enter").await;
        self.wait_until("the turn to begin", |session| session.in_turn)
            .await;
        gate.open();
        self.shows(&reply).await;
        self.wait_until("the turn to end", |session| !session.in_turn)
            .await;
        request_for(self.rig, message)
    }

    /// Waits until the pane's session meets `condition`. If it does not, the panic has both the
    /// session and the screen.
    pub(crate) async fn wait_until(
        &self,
        description: &str,
        condition: impl Fn(&Session) -> bool,
    ) -> Session {
        let last_seen = LastSeen::default();
        let meets_condition = |board: &BoardMirror| {
            let session = board.sessions.get(&self.id.as_str().into());
            last_seen.0.replace(session.cloned());
            session.filter(|session| condition(session)).cloned()
        };
        self.expect(description, watch(self.rig, meets_condition))
            .await
    }

    /// Waits until the screen shows either agent's message field.
    pub(crate) async fn shows_message_field(&self) {
        self.wait_for_screen("the message field", |screen| screen.contains(FIELD_MARKS))
            .await;
    }
}

/// The latest state of a session that a test waits for. It is printed if the test fails meanwhile.
#[derive(Default)]
struct LastSeen(std::cell::RefCell<Option<Session>>);

impl Drop for LastSeen {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The session was: {:#?}", self.0.borrow());
        }
    }
}

/// Whether Smoor has started the session's agent, and is not stopping it.
pub(crate) fn is_running(session: &Session) -> bool {
    session.hosted && session.pid.is_some() && session.phase.is_none() && !session.is_new
}

/// Returns the latest request whose newest message is `prompt`.
fn request_for(rig: &Rig, prompt: &str) -> ModelRequest {
    let mut requests = rig.model.requests().into_iter();
    let request = requests.rfind(|request| request.newest_prompt().as_deref() == Some(prompt));
    request.unwrap_or_else(|| panic!("the model was never sent \"{prompt}\""))
}

/// Returns the pid of each session, if an engine runs.
async fn running_pids(rig: &Rig) -> BTreeSet<Option<u32>> {
    let client = Client::new(rig.socket());
    if !client.is_running().await {
        return BTreeSet::new();
    }
    let sessions = client.call(ListRequest::default()).await.unwrap();
    sessions.iter().map(|session| session.pid).collect()
}

/// Waits, with no time limit, until the engine pushes a board on which `find` returns a value.
async fn watch<T>(rig: &Rig, find: impl Fn(&BoardMirror) -> Option<T>) -> T {
    let client = rig.client().await;
    let mut updates = client.subscribe(WatchRequest::default()).await.unwrap();
    let mut board = BoardMirror::default();
    loop {
        board.apply(updates.next().await.unwrap());
        if let Some(found) = find(&board) {
            return found;
        }
    }
}
