//! Who gets a slot, and who must give one up.
//!
//! A process starts only through [`PoolMove::Start`], so nothing can exceed the pool's size.

use super::Pool;
use crate::SessionId;
use crate::board::Session;
use crate::board::registry::Registry;

/// One action that the pool takes toward giving every waiting session a process slot.
pub(crate) enum PoolMove {
    /// Start this session in a free slot.
    Start(SessionId),
    /// Park this idle session, because its slot is needed.
    Evict(SessionId),
    /// No process slot will become free for this session, so queue its message or refuse its
    /// request.
    Queue(SessionId),
}

/// Decides which session the pool starts, evicts or queues next. Returns `None` if nothing can be
/// done for now.
pub(crate) fn next_move(sessions: &Registry, pool: &Pool, cap: usize) -> Option<PoolMove> {
    let line = waiting_line(sessions);
    let leaving = sessions
        .open()
        .filter(|session| is_giving_up_slot(session))
        .count();
    let staying = pool.used() - leaving;

    if pool.used() < cap
        && pool.next_start().is_none()
        && let Some(first) = line.first()
        && first.transitions().awaits_slot()
    {
        return Some(PoolMove::Start(first.id().clone()));
    }
    if staying + line.len() > cap
        && let Some(session) = eviction_candidate(sessions)
    {
        return Some(PoolMove::Evict(session.id().clone()));
    }
    let slots_to_come = cap.saturating_sub(staying);
    line.iter()
        .skip(slots_to_come)
        .find(|session| session.transitions().awaits_slot() && !session.is_queued())
        .map(|session| PoolMove::Queue(session.id().clone()))
}

/// Returns the number of process slots that are neither in use nor needed by a starting session.
pub(crate) fn free_slots(sessions: &Registry, pool: &Pool, cap: usize) -> usize {
    cap.saturating_sub(pool.used() + needing_slot(sessions).count())
}

/// Lists the sessions that are starting and have no process yet. Such a session joins the waiting
/// line once its transcript has been proved.
fn needing_slot(sessions: &Registry) -> impl Iterator<Item = &Session> {
    sessions
        .open()
        .filter(|session| session.transitions().is_starting() && session.process().is_none())
}

/// Lists the sessions that wait for a process slot, first in line first. A session keeps its place
/// while its transcript is proved again.
fn waiting_line(sessions: &Registry) -> Vec<&Session> {
    let mut line: Vec<_> = needing_slot(sessions)
        .filter_map(|session| Some((session.transitions().place_in_line()?, session)))
        .collect();
    line.sort_by_key(|(place, _)| *place);
    line.into_iter().map(|(_, session)| session).collect()
}

/// The queued sessions whose position in the queue has changed, each with its new position.
pub(crate) fn outdated_queue_positions(sessions: &Registry) -> Vec<(SessionId, usize)> {
    waiting_line(sessions)
        .into_iter()
        .filter(|session| session.is_queued())
        .zip(1..)
        .filter(|(session, position)| session.queue_position() != Some(*position))
        .map(|(session, position)| (session.id().clone(), position))
        .collect()
}

fn is_giving_up_slot(session: &Session) -> bool {
    session.process().is_some()
        && (session.is_process_stopping() || session.transitions().is_parking_or_closing())
}

/// Chooses the idle session to park when the pool is full: the one that was used least recently. A
/// session that a window shows is spared longer, a session that is being kept warm longer still,
/// and a pinned session longest.
fn eviction_candidate(sessions: &Registry) -> Option<&Session> {
    sessions
        .open()
        .filter(|session| session.can_auto_park() && !session.idle_clock().is_backing_off())
        .min_by_key(|session| {
            (
                session.is_pinned(),
                session.keep_warm().is_active(),
                session.idle_clock().is_viewed(),
                session.idle_clock().last_used(),
            )
        })
}
