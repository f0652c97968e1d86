//! Keeps track of the server's threads other than the session's.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use crate::CodecOutput;
use crate::codex::protocol::Protocol;
use crate::codex::protocol::client::RequestPurpose;

/// What a thread is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ThreadKind {
    /// A conversation that the user can work in.
    Conversation,
    /// A thread of a subagent, or one that is not saved, such as the one that writes a title.
    Auxiliary,
}

impl ThreadKind {
    pub(super) fn of(thread: &Value) -> Self {
        let is_subagent =
            !thread["parentThreadId"].is_null() || !thread["source"]["subAgent"].is_null();
        if is_subagent || thread["ephemeral"] == true {
            Self::Auxiliary
        } else {
            Self::Conversation
        }
    }
}

/// The threads that the server has loaded beside the session's.
#[derive(Default)]
pub(super) struct OtherThreads {
    /// Each thread's kind, which is `None` while Smoor is identifying or joining the thread.
    kinds: HashMap<String, Option<ThreadKind>>,
    /// The threads that the user has left, and to which Smoor is still subscribed.
    former: HashSet<String>,
}

impl OtherThreads {
    /// Notes that a thread is loaded. Returns whether that is news.
    pub(super) fn notice(&mut self, thread: &str) -> bool {
        let is_new = !self.kinds.contains_key(thread);
        self.kinds.entry(thread.to_owned()).or_default();
        is_new
    }

    pub(super) fn set_kind(&mut self, thread: &str, kind: ThreadKind) {
        self.kinds.insert(thread.to_owned(), Some(kind));
    }

    pub(super) fn is_conversation(&self, thread: &str) -> bool {
        self.kinds.get(thread) == Some(&Some(ThreadKind::Conversation))
    }

    pub(super) fn forget(&mut self, thread: &str) {
        self.kinds.remove(thread);
    }

    /// Notes that the session has moved from one thread to another.
    pub(super) fn on_moved(&mut self, from: &str, to: &str) {
        self.set_kind(from, ThreadKind::Conversation);
        self.former.insert(from.to_owned());
        self.former.remove(to);
    }

    /// Unsubscribes from each former thread that has no turn or command left. The server then closes
    /// the thread, which would have ended those.
    pub(super) fn release_idle(&mut self, protocol: &mut Protocol, out: &mut CodecOutput) {
        let Protocol { tasks, client, .. } = protocol;
        for thread in self.former.extract_if(|thread| !tasks.has_work_in(thread)) {
            let params = json!({"threadId": thread});
            client.request(RequestPurpose::Stop, "thread/unsubscribe", params, out);
        }
    }
}
