//! Which changes of the board are worth a notification. Each event gives one.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use smoor_core::budget::BudgetLevel;
use smoor_core::conversation::{headline, is_control_character};
use smoor_core::session::Attention;
use smoor_core::{AgentId, SessionId};
use ts_rs::TS;

use crate::{BoardUpdate, Mirror, Session, Status};

/// The `[notifications]` settings.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct Notifications {
    pub needs_you: bool,
    pub finished: bool,
    pub failed: bool,
    /// Of budgets and of usage.
    pub limits: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Alert {
    pub session: Option<SessionId>,
    pub title: String,
    pub body: String,
}

#[derive(Debug, Default)]
pub struct Alerts {
    /// Many sessions report one account's usage windows.
    near_their_limit: BTreeSet<(AgentId, String)>,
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

impl Alerts {
    /// To be asked before the update is applied to `board`.
    pub fn of(&mut self, board: &Mirror, update: &BoardUpdate) -> Vec<Alert> {
        let wanted = update.status.notifications;
        let mut limits = Vec::from_iter(
            update
                .sessions
                .iter()
                .flat_map(|session| self.of_usage(session)),
        );
        let Some(before) = &board.status else {
            return Vec::new();
        };
        limits.extend(of_the_day(before, &update.status));
        // A first scan brings what happened while nobody was looking.
        let is_news = |session: &&Session| !session.external || !before.scanning;
        let changes = update
            .sessions
            .iter()
            .filter(is_news)
            .filter_map(|new| of_attention(board.sessions.get(&new.id), new, wanted));
        changes
            .chain(limits.into_iter().filter(|_| wanted.limits))
            .collect()
    }

    fn of_usage(&mut self, session: &Session) -> Vec<Alert> {
        let mut alerts = Vec::new();
        for window in &session.usage_windows {
            let key = (session.agent.clone(), window.label.clone());
            match window.used_percent {
                Some(used)
                    if window.is_near_its_limit() && self.near_their_limit.insert(key.clone()) =>
                {
                    alerts.push(about(
                        session,
                        format!(
                            "{used:.0}% of the account's limit for {} is used.",
                            window.label
                        ),
                    ));
                }
                // An idle session's figure can be an old one.
                _ if !window.is_near_its_limit() && session.in_turn => {
                    self.near_their_limit.remove(&key);
                }
                _ => {}
            }
        }
        alerts
    }
}

fn of_the_day(before: &Status, after: &Status) -> Option<Alert> {
    let budget = after.day_budget.as_ref()?;
    let has_risen = budget.level
        > before
            .day_budget
            .as_ref()
            .map_or(BudgetLevel::Within, |budget| budget.level);
    (has_risen && !before.scanning).then(|| Alert {
        session: None,
        title: "Today's budget".to_owned(),
        body: budget.message.clone(),
    })
}

fn of_attention(old: Option<&Session>, new: &Session, wanted: Notifications) -> Option<Alert> {
    let was_asked =
        |id: &String| old.is_some_and(|old| old.prompts.iter().any(|prompt| prompt.id == *id));
    if !new.prompts.is_empty() {
        let prompt = new
            .prompts
            .iter()
            .find(|prompt| !was_asked(&prompt.id) && wanted.needs_you)?;
        return Some(about(new, format!("{}: {}", prompt.title, prompt.text)));
    }
    // One that a prompt has only hidden for a while is no newer than that prompt.
    new.attention_since
        .filter(|since| old.is_none_or(|old| old.attention_since < Some(*since)))?;
    let (is_wanted, body) = match new.attention? {
        Attention::Permission | Attention::Question => (
            wanted.needs_you,
            "It waits for you, in its own window.".to_owned(),
        ),
        Attention::Finished => (
            wanted.finished,
            new.last_reply
                .as_ref()
                .map_or("Finished".to_owned(), |it| format!("Finished: {it}")),
        ),
        Attention::Error => (wanted.failed, new.error.clone()?),
        Attention::Limit => (wanted.limits, new.error.clone()?),
        Attention::Budget => (wanted.limits, new.budget_alert.clone()?),
    };
    is_wanted.then(|| about(new, body))
}

fn about(session: &Session, body: String) -> Alert {
    Alert {
        session: Some(session.id.clone()),
        title: session.title.clone(),
        body: headline(&body),
    }
}

/// For a menu or a notification.
pub fn as_label(text: &str) -> String {
    text.replace(is_control_character, " ")
}
