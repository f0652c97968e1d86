//! Handles the requests that open a stream.
//!
//! Each stream begins with a snapshot, and sends a new snapshot if its client falls behind. Each
//! subscribes to changes before it reads the snapshot, so that no change is missed between the two.
//! A handler returns `Ok` when the engine quits, and an I/O error when its client has gone.

use std::io;
use std::ops::Range;

use smoor_api::{
    ApiError, ConversationUpdate, FollowRequest, PageSelector, ReadRequest, ReadingUpdate,
    SetPagingRequest, ViewRequest, WatchRequest,
};
use smoor_core::board::Input;
use smoor_core::tasks::Task;
use smoor_core::{AgentId, SessionId};
use smoor_history::History;
use tokio::sync::broadcast::error::RecvError;
use uuid::Uuid;

use super::{BoardAccess, Dependencies, usage};
use crate::actor::{AttachedTerminal, Inbox};
use crate::conversation_feed::{self, ConversationEvent};
use crate::server::StreamWriter;

/// How many of a conversation's latest entries a client gets when it opens a `follow` stream.
const SNAPSHOT_ENTRIES: usize = 500;

pub(crate) struct StreamHandlers {
    board: BoardAccess,
    history: History,
    inbox: Inbox,
}

impl StreamHandlers {
    pub(super) fn new(dependencies: &Dependencies) -> Self {
        Self {
            board: BoardAccess::new(dependencies),
            history: dependencies.history.clone(),
            inbox: dependencies.inbox.clone(),
        }
    }

    pub(crate) async fn watch(
        &self,
        request: WatchRequest,
        mut stream: StreamWriter<WatchRequest>,
    ) -> io::Result<()> {
        let id = Uuid::new_v4().to_string();
        let subscribe = || self.inbox.watch_board(id.clone(), request.paging.clone());
        let Ok((snapshot, mut updates)) = subscribe().await else {
            return Ok(());
        };
        stream.send(&snapshot).await?;
        drop(snapshot);
        loop {
            match updates.recv().await {
                Ok(update) => stream.send(&update).await?,
                Err(RecvError::Lagged(_)) => {
                    // The old receiver is dropped only now, because the feed forgets the paging of
                    // a stream that has no receiver.
                    let Ok((snapshot, receiver)) = subscribe().await else {
                        return Ok(());
                    };
                    updates = receiver;
                    stream.send(&snapshot).await?;
                }
                Err(RecvError::Closed) => return Ok(()),
            }
        }
    }

    pub(crate) fn count_attached_terminal(&self) -> AttachedTerminal {
        self.inbox.count_attached_terminal()
    }

    pub(super) async fn set_paging(&self, request: SetPagingRequest) -> Result<(), ApiError> {
        if self.inbox.set_paging(request.watch, request.paging).await? {
            return Ok(());
        }
        Err(usage(
            "No paged stream has this id. Open a `watch` stream with paging, and use its id.",
        ))
    }

    pub(crate) async fn follow(
        &self,
        request: FollowRequest,
        mut stream: StreamWriter<FollowRequest>,
    ) -> io::Result<()> {
        let (agent, id) = match self.board.resolve_with_agent(&request.id).await {
            Ok(resolved) => resolved,
            Err(error) => return stream.fail(error).await,
        };
        let conversations = self.history.conversations();
        while let Ok((tail, mut events)) = self.inbox.subscribe_conversation(id.clone()).await {
            let excerpt = conversations.excerpt(&agent, &id, SNAPSHOT_ENTRIES).await;
            let snapshot = conversation_feed::follow_snapshot(excerpt, tail);
            stream.send(&snapshot).await?;
            loop {
                match events.recv().await {
                    Ok(ConversationEvent::Update(update)) => stream.send(&update).await?,
                    Ok(ConversationEvent::TranscriptCaughtUp) => {}
                    Ok(
                        ConversationEvent::TranscriptChanged | ConversationEvent::DraftDiscarded,
                    )
                    | Err(RecvError::Lagged(_)) => break,
                    Err(RecvError::Closed) => return Ok(()),
                }
            }
        }
        Ok(())
    }

    pub(crate) async fn read(
        &self,
        request: ReadRequest,
        mut stream: StreamWriter<ReadRequest>,
    ) -> io::Result<()> {
        let (agent, id) = match self.board.resolve_with_agent(&request.id).await {
            Ok(resolved) => resolved,
            Err(error) => return stream.fail(error).await,
        };
        let conversations = self.history.conversations();
        let extent = || conversations.extent(agent.clone(), id.clone());
        while let Ok((tail, mut events)) = self.inbox.subscribe_conversation(id.clone()).await {
            let file = extent().await.map(|(file, _length)| file);
            let last_page = conversations
                .page(agent.clone(), id.clone(), None, PageSelector::Last)
                .await;
            let mut sent_up_to = last_page.as_ref().map_or(0, |page| page.end);
            let snapshot = conversation_feed::read_snapshot(last_page, tail);
            stream.send(&snapshot).await?;

            // Each `break` starts over with a new snapshot.
            loop {
                match events.recv().await {
                    Ok(ConversationEvent::Update(update)) => {
                        if let Some(update) = to_reading_update(update) {
                            stream.send(&update).await?;
                        }
                    }
                    Ok(ConversationEvent::DraftDiscarded) => {
                        stream.send(&ReadingUpdate::BrokenOff).await?;
                    }
                    Ok(
                        ConversationEvent::TranscriptChanged
                        | ConversationEvent::TranscriptCaughtUp,
                    ) => {
                        let Some((current_file, length)) = extent().await else {
                            break;
                        };
                        let was_replaced = file != Some(current_file) || length < sent_up_to;
                        if was_replaced {
                            break;
                        }
                        let sent = self.send_pages(&agent, &id, sent_up_to..length, &mut stream);
                        match sent.await? {
                            Some(end) => sent_up_to = end,
                            None => break,
                        }
                    }
                    Err(RecvError::Lagged(_)) => break,
                    Err(RecvError::Closed) => return Ok(()),
                }
            }
        }
        Ok(())
    }

    /// Sends the pages that cover a byte range of a transcript. Returns the offset at which the
    /// last page ended, or `None` if a page could not be read.
    async fn send_pages(
        &self,
        agent: &AgentId,
        id: &SessionId,
        bytes: Range<u64>,
        stream: &mut StreamWriter<ReadRequest>,
    ) -> io::Result<Option<u64>> {
        let conversations = self.history.conversations();
        let mut offset = bytes.start;
        while offset < bytes.end {
            let selector = PageSelector::From(offset);
            let page = conversations.page(agent.clone(), id.clone(), None, selector);
            let Ok(page) = page.await else {
                return Ok(None);
            };
            offset = page.end;
            let is_last = page.is_last;
            stream.send(&ReadingUpdate::Written { page }).await?;
            if is_last {
                break;
            }
        }
        Ok(Some(offset))
    }

    pub(crate) async fn view(
        &self,
        request: ViewRequest,
        mut stream: StreamWriter<ViewRequest>,
    ) -> io::Result<()> {
        let id = match self.board.resolve(&request.id).await {
            Ok(id) => id,
            Err(error) => return stream.fail(error).await,
        };
        let _guard = ViewGuard::new(&self.inbox, &id);
        let Ok(mut board_updates) = self.inbox.board_updates().await else {
            return Ok(());
        };
        let mut previous: Option<Vec<Task>> = None;
        while let Ok(tasks) = self
            .board
            .read(&id, |session| session.tasks().to_vec())
            .await
        {
            let mut changed = tasks.clone();
            if let Some(previous) = &previous {
                changed.retain(|task| !previous.contains(task));
            }
            if previous.is_none() || !changed.is_empty() {
                stream.send(&changed).await?;
            }
            previous = Some(tasks);
            if let Err(RecvError::Closed) = board_updates.recv().await {
                break;
            }
        }
        Ok(())
    }
}

/// Converts an update of the `follow` stream, which delivers a conversation entry by entry, to its
/// counterpart in the `read` stream, which delivers pages. Some updates have no counterpart.
fn to_reading_update(update: ConversationUpdate) -> Option<ReadingUpdate> {
    match update {
        ConversationUpdate::Text { text } => Some(ReadingUpdate::Text { text }),
        ConversationUpdate::Moved { id } => Some(ReadingUpdate::Moved { id }),
        ConversationUpdate::Entry { entry, ends_draft }
            if conversation_feed::is_shown_before_written(&entry) =>
        {
            let entry = entry.truncated();
            Some(ReadingUpdate::Said { entry, ends_draft })
        }
        _ => None,
    }
}

/// Marks a session as being on screen until the guard is dropped, so that the session's idle timer
/// runs again however the stream ends.
struct ViewGuard<'a> {
    inbox: &'a Inbox,
    id: &'a SessionId,
}

impl<'a> ViewGuard<'a> {
    fn new(inbox: &'a Inbox, id: &'a SessionId) -> Self {
        let guard = Self { inbox, id };
        guard.set_viewed(true);
        guard
    }

    fn set_viewed(&self, is_viewed: bool) {
        let id = self.id.clone();
        self.inbox.input(Input::ViewChanged { id, is_viewed });
    }
}

impl Drop for ViewGuard<'_> {
    fn drop(&mut self) {
        self.set_viewed(false);
    }
}
