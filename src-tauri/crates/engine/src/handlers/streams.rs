//! The requests whose reply goes on. Each begins with a snapshot, and sends another if its client falls behind.

use std::io;

use smoor_api::{ConversationUpdate, ReadingUpdate, PageSelector};
use smoor_core::SessionId;
use smoor_core::board::Input;
use smoor_core::tasks::Task;
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;

use super::connection::Replies;
use crate::actor::Inbox;
use crate::conversations::{self, Signal, Tail, is_shown_as_said};
use crate::service::Service;

const LATEST_ENTRIES: usize = 500;

pub(super) async fn watch(service: &Service, replies: &mut Replies) -> io::Result<()> {
    while let Ok((snapshot, mut updates)) = service.inbox.watch_board().await {
        replies.send(Ok(snapshot)).await?;
        loop {
            match updates.recv().await {
                Ok(update) => replies.send(Ok(update)).await?,
                Err(RecvError::Lagged(_)) => break,
                Err(RecvError::Closed) => return Ok(()),
            }
        }
    }
    Ok(())
}

pub(super) async fn follow(service: &Service, id: &str, replies: &mut Replies) -> io::Result<()> {
    let (agent, id) = match service.identify(id).await {
        Ok(identity) => identity,
        Err(error) => return replies.fail(error).await,
    };
    while let Some((tail, mut signals)) = listen(service, &id).await {
        let excerpt = service
            .history
            .conversations()
            .excerpt(&agent, &id, LATEST_ENTRIES)
            .await;
        replies
            .send(Ok(conversations::snapshot(excerpt, tail)))
            .await?;
        loop {
            match signals.recv().await {
                Ok(Signal::Update(update)) => replies.send(Ok(update)).await?,
                Ok(Signal::Written) => {}
                Ok(Signal::Reread | Signal::BrokenOff | Signal::Ended)
                | Err(RecvError::Lagged(_)) => break,
                Err(RecvError::Closed) => return Ok(()),
            }
        }
    }
    Ok(())
}

pub(super) async fn read(service: &Service, id: &str, replies: &mut Replies) -> io::Result<()> {
    let (agent, id) = match service.identify(id).await {
        Ok(identity) => identity,
        Err(error) => return replies.fail(error).await,
    };
    let page = async |which| {
        service
            .history
            .conversations()
            .page(agent.clone(), id.clone(), None, which)
            .await
    };
    let extent = async || {
        service
            .history
            .conversations()
            .extent(agent.clone(), id.clone())
            .await
    };
    'afresh: while let Some((tail, mut signals)) = listen(service, &id).await {
        let (file, last) = (
            extent().await.map(|(file, _)| file),
            page(PageSelector::Last).await,
        );
        let mut end = last.as_ref().map_or(0, |page| page.end);
        replies.send(Ok(conversations::opened(last, tail))).await?;
        loop {
            let update = match signals.recv().await {
                Ok(Signal::Update(ConversationUpdate::Text { text })) => {
                    ReadingUpdate::Text { text }
                }
                Ok(Signal::Update(ConversationUpdate::Moved { id })) => ReadingUpdate::Moved { id },
                Ok(Signal::Update(ConversationUpdate::Entry { entry, ends_draft }))
                    if is_shown_as_said(&entry) =>
                {
                    ReadingUpdate::Said {
                        entry: entry.truncated(),
                        ends_draft,
                    }
                }
                Ok(Signal::Update(_)) => continue,
                Ok(Signal::BrokenOff | Signal::Ended) => ReadingUpdate::BrokenOff,
                Ok(Signal::Reread | Signal::Written) => {
                    let now = extent().await;
                    let Some((_, length)) =
                        now.filter(|(now, length)| Some(now) == file.as_ref() && *length >= end)
                    else {
                        continue 'afresh;
                    };
                    while end < length {
                        let Ok(page) = page(PageSelector::From(end)).await else {
                            continue 'afresh;
                        };
                        end = page.end;
                        let is_last = page.is_last;
                        replies.send(Ok(ReadingUpdate::Written { page })).await?;
                        if is_last {
                            break;
                        }
                    }
                    continue;
                }
                Err(RecvError::Lagged(_)) => continue 'afresh,
                Err(RecvError::Closed) => return Ok(()),
            };
            replies.send(Ok(update)).await?;
        }
    }
    Ok(())
}

/// It comes before the read, so that nothing falls between the two.
async fn listen(service: &Service, id: &SessionId) -> Option<(Option<Tail>, Receiver<Signal>)> {
    service.inbox.subscribe_conversation(id.clone()).await.ok()
}

pub(super) async fn view(service: &Service, id: &str, replies: &mut Replies) -> io::Result<()> {
    let id = match service.resolve(id).await {
        Ok(id) => id,
        Err(error) => return replies.fail(error).await,
    };
    let _viewing = Viewing::begin(&service.inbox, &id);
    let Ok(mut updates) = service.inbox.board_updates().await else {
        return Ok(());
    };
    let mut sent: Option<Vec<Task>> = None;
    while let Ok(tasks) = service
        .look(id.clone(), |session| session.tasks().to_vec())
        .await
    {
        let changed: Vec<&Task> = tasks
            .iter()
            .filter(|task| !sent.iter().flatten().any(|old| old == *task))
            .collect();
        if sent.is_none() || !changed.is_empty() {
            replies.send(Ok(changed)).await?;
        }
        sent = Some(tasks);
        if matches!(updates.recv().await, Err(RecvError::Closed)) {
            break;
        }
    }
    Ok(())
}

/// However the stream ends, the session's clocks run again.
struct Viewing<'a>(&'a Inbox, &'a SessionId);

impl<'a> Viewing<'a> {
    fn begin(inbox: &'a Inbox, id: &'a SessionId) -> Self {
        inbox.input(Input::ViewChanged {
            id: id.clone(),
            is_viewed: true,
        });
        Self(inbox, id)
    }
}

impl Drop for Viewing<'_> {
    fn drop(&mut self) {
        self.0.input(Input::ViewChanged {
            id: self.1.clone(),
            is_viewed: false,
        });
    }
}
