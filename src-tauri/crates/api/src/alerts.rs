//! Decides which changes to the board deserve a desktop notification. Each event is reported once.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use smoor_core::budget::BudgetLevel;
use smoor_core::conversation::{headline, is_control_character};
use smoor_core::session::Attention;
use smoor_core::{AgentId, SessionId};
use ts_rs::TS;

use crate::{BoardMirror, BoardUpdate, Session, Status};

/// The `[notifications]` settings: the kinds of event that the user wants to be told about.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct Notifications {
    /// Whether to notify when an agent asks for permission or asks a question.
    pub needs_you: bool,
    /// Whether to notify when a turn finishes.
    pub finished: bool,
    /// Whether to notify when a turn or an agent fails.
    pub failed: bool,
    /// Whether to notify when a budget or an account's usage limit is near or reached.
    pub limits: bool,
}

impl Default for Notifications {
    fn default() -> Self {
        Self {
            needs_you: true,
            finished: true,
            failed: true,
            limits: true,
        }
    }
}

/// A desktop notification to show.
#[derive(Debug, Clone, PartialEq)]
pub struct Alert {
    /// The session to open when the user clicks the notification.
    pub session: Option<SessionId>,
    pub title: String,
    pub body: String,
}

impl Alert {
    fn for_session(session: &Session, body: &str) -> Self {
        Self {
            session: Some(session.id.clone()),
            title: session.title.clone(),
            body: headline(body),
        }
    }
}

/// Decides from the board's updates which desktop notifications to show.
#[derive(Debug, Default)]
pub struct AlertTracker {
    /// The subscription usage limits that the user was already warned about, by agent and label.
    /// Many sessions share one account, and the user should hear about each limit only once.
    reported_windows: BTreeSet<(AgentId, String)>,
}

impl AlertTracker {
    /// Returns the desktop notifications that an `update` of the board causes. Call this before
    /// applying the update to `board`. The first snapshot causes none.
    pub fn alerts_for(&mut self, board: &BoardMirror, update: &BoardUpdate) -> Vec<Alert> {
        // Usage windows are tracked from the first snapshot on, even if their alerts are dropped.
        let usage_alerts: Vec<Alert> = update
            .sessions
            .iter()
            .flat_map(|session| self.usage_alerts(session))
            .collect();
        let Some(old_status) = &board.status else {
            return Vec::new();
        };
        let enabled = update.status.notifications;
        let mut alerts: Vec<Alert> = update
            .sessions
            .iter()
            // The first scan finds what external sessions did while Smoor was not running.
            .filter(|session| !(session.external && old_status.scanning))
            .filter_map(|new| attention_alert(board.sessions.get(&new.id), new, enabled))
            .collect();
        if enabled.limits {
            alerts.extend(usage_alerts);
            alerts.extend(daily_budget_alert(old_status, &update.status));
        }
        alerts
    }

    /// Returns a notification for each usage limit of the session's subscription that has just
    /// become nearly used up.
    fn usage_alerts(&mut self, session: &Session) -> Vec<Alert> {
        let mut alerts = Vec::new();
        for window in &session.usage_windows {
            let key = (session.agent.clone(), window.label.clone());
            if window.is_near_its_limit() {
                if let Some(used) = window.used_percent
                    && self.reported_windows.insert(key)
                {
                    let label = &window.label;
                    let body = format!("You have used {used:.0}% of your usage limit for {label}.");
                    alerts.push(Alert::for_session(session, &body));
                }
            } else if session.in_turn {
                // Only a session in a turn shows that the window has reset. An idle session's
                // figure may be out of date.
                self.reported_windows.remove(&key);
            }
        }
        alerts
    }
}

/// Returns an alert if today's spend has just come near the daily budget, or reached it.
fn daily_budget_alert(old: &Status, new: &Status) -> Option<Alert> {
    let budget = new.day_budget.as_ref()?;
    let old_level = old
        .day_budget
        .as_ref()
        .map_or(BudgetLevel::Within, |budget| budget.level);
    if old.scanning || budget.level <= old_level {
        return None;
    }
    Some(Alert {
        session: None,
        title: "Daily budget".to_owned(),
        body: budget.message.clone(),
    })
}

/// Returns an alert if the session has a new prompt, or a new reason to need the user's attention.
fn attention_alert(old: Option<&Session>, new: &Session, enabled: Notifications) -> Option<Alert> {
    if !new.prompts.is_empty() {
        return prompt_alert(old, new).filter(|_| enabled.needs_you);
    }
    // An older reason that reappears once a prompt has been answered was already reported.
    let since = new.attention_since?;
    if old.is_some_and(|old| old.attention_since >= Some(since)) {
        return None;
    }
    let body = match new.attention? {
        // Only an external session waits for the user without listing a prompt.
        Attention::Permission | Attention::Question if enabled.needs_you => {
            "Waiting for you outside Smoor.".to_owned()
        }
        Attention::Confirmation if enabled.needs_you => {
            let cause = new.refusal.as_ref().or(new.budget_block.as_ref());
            let cause = cause.map_or("", |cause| &cause.message);
            format!("Your message was not sent. {cause}")
        }
        Attention::Finished if enabled.finished => match &new.last_reply {
            Some(reply) => format!("Finished: {reply}"),
            None => "Finished".to_owned(),
        },
        Attention::Error if enabled.failed => format!("Failed: {}", new.error.as_ref()?),
        Attention::Limit if enabled.limits => new.error.clone()?,
        Attention::Budget if enabled.limits => new.budget_alert.clone()?,
        Attention::Permission
        | Attention::Question
        | Attention::Finished
        | Attention::Error
        | Attention::Limit
        | Attention::Budget
        | Attention::Confirmation => return None,
    };
    Some(Alert::for_session(new, &body))
}

/// Returns a notification for the first prompt that the session has in its `new` state and did not
/// have in its `old` state.
fn prompt_alert(old: Option<&Session>, new: &Session) -> Option<Alert> {
    let old_prompts = old.map_or(&[][..], |old| &old.prompts);
    let prompt = new
        .prompts
        .iter()
        .find(|prompt| old_prompts.iter().all(|known| known.id != prompt.id))?;
    let body = format!("{}: {}", prompt.title, prompt.text);
    Some(Alert::for_session(new, &body))
}

/// Makes untrusted text safe for a menu item or a notification, by replacing control characters
/// and text-direction overrides with spaces.
pub fn sanitize_label(text: &str) -> String {
    text.replace(is_control_character, " ")
}
