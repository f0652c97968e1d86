//! The clients that are attached to a terminal.

use smoor_api::{TerminalSize, TerminalTraits};
use smoor_core::SessionId;
use tokio::time::Instant;

use super::keys::KeyReader;
use super::view::View;

/// One attached client.
pub(super) struct Client {
    /// The id by which the client's requests name its attachment.
    pub(super) attachment: String,
    pub(super) traits: TerminalTraits,
    pub(super) view: View,
    pub(super) keys: KeyReader,
    /// When the client was first sent any output.
    pub(super) first_frame: Option<Instant>,
    /// The id of the session that the client believes it is showing.
    pub(super) session: SessionId,
}

/// A terminal's clients. The agent's screen has the size of the *leading* client, which is the one
/// that last typed or was resized. A client that only looks never takes the lead from another.
#[derive(Default)]
pub(super) struct Clients {
    /// The clients, with the leading one last.
    by_activity: Vec<Client>,
    /// The size and the traits of the leading client, or of the last one to have left.
    size: TerminalSize,
    traits: TerminalTraits,
}

impl Clients {
    pub(super) fn is_empty(&self) -> bool {
        self.by_activity.is_empty()
    }

    pub(super) fn size(&self) -> TerminalSize {
        self.size
    }

    pub(super) fn traits(&self) -> &TerminalTraits {
        &self.traits
    }

    /// Uses the size and the traits of a client that is about to attach, unless one is attached.
    pub(super) fn expect(&mut self, size: TerminalSize, traits: TerminalTraits) {
        (self.size, self.traits) = (usable_size(size), traits);
        self.follow_leader();
    }

    pub(super) fn add(
        &mut self,
        attachment: String,
        session: SessionId,
        size: TerminalSize,
        traits: TerminalTraits,
    ) {
        let client = Client {
            attachment,
            traits,
            view: View::new(usable_size(size)),
            keys: KeyReader::default(),
            first_frame: None,
            session,
        };
        self.by_activity.insert(0, client);
        self.follow_leader();
    }

    pub(super) fn remove(&mut self, attachment: &str) {
        self.by_activity
            .retain(|client| client.attachment != attachment);
        self.follow_leader();
    }

    pub(super) fn get_mut(&mut self, attachment: &str) -> Option<&mut Client> {
        let mut clients = self.by_activity.iter_mut();
        clients.find(|client| client.attachment == attachment)
    }

    pub(super) fn views(&mut self) -> impl Iterator<Item = &mut View> {
        self.by_activity.iter_mut().map(|client| &mut client.view)
    }

    pub(super) fn resize(&mut self, attachment: &str, size: TerminalSize) {
        if let Some(client) = self.get_mut(attachment) {
            client.view.resize(usable_size(size));
            self.give_lead(attachment);
        }
    }

    pub(super) fn give_lead(&mut self, attachment: &str) {
        self.by_activity
            .sort_by_key(|client| client.attachment == attachment);
        self.follow_leader();
    }

    fn follow_leader(&mut self) {
        if let Some(leader) = self.by_activity.last() {
            self.size = leader.view.size();
            self.traits.clone_from(&leader.traits);
        }
    }
}

/// Returns the size to assume for a terminal that reports `size`. A terminal that does not know its
/// size reports zeros. The upper limits keep a screen's cells within 32 MB.
fn usable_size(size: TerminalSize) -> TerminalSize {
    if size.rows == 0 || size.columns == 0 {
        return TerminalSize::default();
    }
    TerminalSize {
        rows: size.rows.clamp(2, 500),
        columns: size.columns.clamp(2, 1000),
    }
}
