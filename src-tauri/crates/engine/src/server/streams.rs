//! The requests whose reply goes on. Each begins with a snapshot, and sends another if its client falls behind.

use std::io;

use smoor_core::SessionId;
use smoor_core::board::Input;
use smoor_core::tasks::Task;
use tokio::sync::broadcast::error::RecvError;

use super::connection::Replies;
use crate::actor::Inbox;
use crate::conversations::{self, Signal};
use crate::service::Service;

const LATEST_ENTRIES: usize = 500;

pub(super) async fn watch(service: &Service, replies: &mut Replies) -> io::Result<()> {
    while let Ok((snapshot, mut updates)) = service.inbox.visit(|it| it.feed.subscribe(&it.board)).await {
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
    let subject = async { service.look(service.resolve(id).await?, |session| session.subject(None)).await };
    let subject = match subject.await {
        Ok(subject) => subject,
        Err(error) => return replies.fail(error).await,
    };
    loop {
        // Subscribing comes before the read, so that nothing falls between the two.
        let id = subject.id.clone();
        let subscription = service.inbox.visit(move |actor| {
            (actor.board.get(&id).is_some_and(|session| session.is_new()), actor.conversations.subscribe(&id))
        });
        let Ok((is_new, (tail, mut signals))) = subscription.await else { return Ok(()) };
        let excerpt = service.history.excerpt(&subject.agent, &subject.id, LATEST_ENTRIES).await;
        replies.send(Ok(conversations::snapshot(excerpt, tail.or(is_new.then(Default::default))))).await?;
        loop {
            match signals.recv().await {
                Ok(Signal::Update(update)) => replies.send(Ok(update)).await?,
                Ok(Signal::Reread) | Err(RecvError::Lagged(_)) => break,
                Err(RecvError::Closed) => return Ok(()),
            }
        }
    }
}

pub(super) async fn view(service: &Service, id: &str, replies: &mut Replies) -> io::Result<()> {
    let id = match service.resolve(id).await {
        Ok(id) => id,
        Err(error) => return replies.fail(error).await,
    };
    let _viewing = Viewing::begin(&service.inbox, &id);
    let Ok(mut updates) = service.inbox.visit(|actor| actor.feed.changes()).await else { return Ok(()) };
    let mut sent: Option<Vec<Task>> = None;
    while let Ok(tasks) = service.look(id.clone(), |session| session.tasks().to_vec()).await {
        let changed: Vec<&Task> = tasks.iter().filter(|task| !sent.iter().flatten().any(|old| old == *task)).collect();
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
        inbox.input(Input::Viewed { id: id.clone(), is_viewed: true });
        Self(inbox, id)
    }
}

impl Drop for Viewing<'_> {
    fn drop(&mut self) {
        self.0.input(Input::Viewed { id: self.1.clone(), is_viewed: false });
    }
}
