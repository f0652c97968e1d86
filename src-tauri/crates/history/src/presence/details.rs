//! Follows the transcripts of external sessions to report what their agents are doing, and finds
//! the tmux panes in which they run.
//!
//! The fast pass skips the tool calls that this needs, and only a few sessions are open at a time.
//! So each open session's transcript is read separately: first its end, and then what is appended.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::{io, mem};

use parking_lot::Mutex;
use smoor_agents::for_each_line;
use smoor_core::SessionId;
use smoor_core::activity::ActivityTracker;
use smoor_core::session::{ExternalDetails, Holder};
use smoor_system::tasks::{catch_panic, run_blocking};
use smoor_system::tmux;
use tokio::sync::{mpsc, oneshot};

use crate::transcript::{Locator, SessionFile};
use crate::{History, Report, Reporter};

/// How much of a transcript's end is read when its session is first seen.
const TAIL_BYTES: u64 = 2 << 20;

/// A handle on the background task that reports each external session's activity and tmux pane. The
/// task ends when the handle is dropped.
pub struct DetailsMonitor {
    jobs: mpsc::UnboundedSender<DetailsJob>,
}

enum DetailsJob {
    Holders(Vec<Holder>),
    TranscriptChanged(SessionId),
    /// Asks the task that follows external sessions to reply once its earlier jobs are done.
    Flush(oneshot::Sender<()>),
}

/// The state of the background task that follows external sessions' transcripts and reports each
/// one's activity and tmux pane.
struct DetailsLoop {
    locator: Locator,
    report: Reporter,
    sessions: BTreeMap<SessionId, FollowedSession>,
}

struct FollowedSession {
    holder: Holder,
    transcript: Option<SessionFile>,
    /// The byte offset in the external session's transcript at which reading continues.
    offset: u64,
    tracker: ActivityTracker,
    tmux_pane: Option<String>,
    /// The activity and tmux pane that were last reported for the external session. While this is
    /// `None`, an update looks up the pane.
    reported: Option<ExternalDetails>,
}

impl DetailsMonitor {
    pub fn spawn(history: &History, report: Reporter) -> Self {
        let details_loop = Arc::new(Mutex::new(DetailsLoop {
            locator: history.parts.locator.clone(),
            report,
            sessions: BTreeMap::new(),
        }));
        let (jobs, mut receiver) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while receiver.recv_many(&mut batch, usize::MAX).await > 0 {
                let (details_loop, jobs) = (details_loop.clone(), mem::take(&mut batch));
                catch_panic(run_blocking(move || details_loop.lock().handle(jobs))).await;
            }
        });
        Self { jobs }
    }

    /// Sets the external processes whose sessions' transcripts are followed, in place of the
    /// previous ones.
    pub fn set_holders(&self, holders: Vec<Holder>) {
        self.jobs.send(DetailsJob::Holders(holders)).ok();
    }

    /// Reads what has been added to a session's transcript, if the session is being followed.
    pub fn transcript_changed(&self, id: SessionId) {
        self.jobs.send(DetailsJob::TranscriptChanged(id)).ok();
    }

    /// Returns a receiver that resolves once all changes to external sessions that were queued so
    /// far have been reported.
    pub fn flush(&self) -> oneshot::Receiver<()> {
        let (reply, done) = oneshot::channel();
        self.jobs.send(DetailsJob::Flush(reply)).ok();
        done
    }
}

impl DetailsLoop {
    fn handle(&mut self, jobs: Vec<DetailsJob>) {
        let mut changed = BTreeSet::new();
        let mut replies = Vec::new();
        for job in jobs {
            match job {
                DetailsJob::Holders(holders) => self.set_holders(holders),
                DetailsJob::TranscriptChanged(id) => _ = changed.insert(id),
                DetailsJob::Flush(reply) => replies.push(reply),
            }
        }
        for (id, session) in &mut self.sessions {
            if (changed.contains(id) || session.reported.is_none())
                && let Some(details) = session.update(&self.locator)
            {
                (self.report)(Report::ExternalDetails(id.clone(), details));
            }
        }
        for reply in replies {
            reply.send(()).ok();
        }
    }

    fn set_holders(&mut self, holders: Vec<Holder>) {
        let mut former = mem::take(&mut self.sessions);
        for holder in holders {
            let known = former.remove(&holder.session);
            let mut session = known.unwrap_or_else(|| FollowedSession::new(holder.clone()));
            if session.holder != holder {
                session.holder.clone_from(&holder);
                session.reported = None;
            }
            self.sessions.insert(holder.session, session);
        }
    }
}

impl FollowedSession {
    fn new(holder: Holder) -> Self {
        Self {
            holder,
            transcript: None,
            offset: 0,
            tracker: ActivityTracker::default(),
            tmux_pane: None,
            reported: None,
        }
    }

    /// Reads what is new in an external session's transcript, and returns the session's activity
    /// and tmux pane if they have changed.
    fn update(&mut self, locator: &Locator) -> Option<ExternalDetails> {
        if self.reported.is_none() {
            self.tmux_pane = self.holder.pid.and_then(tmux::pane_name);
        }
        // Between turns, a session can move to a new file, as it does after a revert.
        if !self.tracker.is_in_turn() || !self.is_transcript_intact() {
            self.locate(locator);
        }
        if let Err(error) = self.read() {
            tracing::debug!(session = %self.holder.session, %error, "transcript not followed");
            self.transcript = None;
            self.tracker = ActivityTracker::default();
        }
        let details = ExternalDetails {
            activity: self.tracker.current(),
            tmux_pane: self.tmux_pane.clone(),
        };
        let former = self.reported.replace(details.clone());
        (former != self.reported).then_some(details)
    }

    /// Whether the followed transcript still has everything that has been read of it.
    fn is_transcript_intact(&self) -> bool {
        let stamp = self.transcript.as_ref().and_then(SessionFile::stamp);
        stamp.is_some_and(|stamp| stamp.length >= self.offset)
    }

    /// Finds the external session's transcript. If that is not the file being followed, reading
    /// restarts near its end. A session that has had no message yet has no transcript.
    fn locate(&mut self, locator: &Locator) {
        let Holder { agent, session, .. } = &self.holder;
        let Ok(current) = locator.current_transcript(agent, session) else {
            return;
        };
        let length = current.stamp().map_or(0, |stamp| stamp.length);
        let is_followed = self
            .transcript
            .as_ref()
            .is_some_and(|followed| followed.path == current.path);
        if !is_followed || !self.is_transcript_intact() {
            self.offset = length.saturating_sub(TAIL_BYTES);
            self.tracker = ActivityTracker::default();
            self.transcript = Some(current);
        }
    }

    /// Updates the external session's activity from the complete lines that were added to its
    /// transcript since the last read.
    fn read(&mut self) -> io::Result<()> {
        let Some(transcript) = &self.transcript else {
            return Ok(());
        };
        let start = self.offset;
        for_each_line(&mut transcript.open_at(start)?, |line, line_end| {
            let Some(end) = line_end else {
                return ControlFlow::Break(());
            };
            self.offset = start + end;
            if let Some(activity) = transcript.agent.reader().activity(line) {
                for event in activity.events {
                    self.tracker.apply(event, activity.at);
                }
            }
            ControlFlow::Continue(())
        })
    }
}
