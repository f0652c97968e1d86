//! What the user sets for one session.
//!
//! To add a preference, add a field to [`Preferences`] and a variant to [`Preference`]. Every place
//! that must handle the field destructures the struct without `..`, so the compiler lists them.

use strum::IntoStaticStr;

use crate::agent::Choice;
use crate::budget::Budget;
use crate::warm::WarmMode;

/// Everything that the user can set for one session.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Preferences {
    /// The name that the user gave the session. A name takes precedence over any title.
    pub name: Option<String>,
    /// A pinned session is never parked for being idle or closed automatically, and is the last to
    /// be evicted.
    pub is_pinned: bool,
    /// The session's own keep-warm mode. With `None`, the settings decide.
    pub warm_mode: Option<WarmMode>,
    /// The session's own budget. With `None`, the settings decide.
    pub budget: Option<Budget>,
    /// The models without a price that the user allows, although no budget can count them.
    pub allowed_unpriced: Vec<String>,
    /// The model, spelled as the user chose it. An agent that resumes a session does not always
    /// continue with the model in the transcript.
    pub model: Option<String>,
    pub effort: Option<String>,
    /// The permission mode. With `None`, the agent follows its own settings.
    pub permission_mode: Option<String>,
    /// The user's own arguments for the agent's terminal UI, which each process is given.
    pub terminal_options: Vec<String>,
}

/// A new value for one of a session's [`Preferences`].
#[derive(Debug, Clone, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Preference {
    Name(Option<String>),
    Pinned(bool),
    WarmMode(Option<WarmMode>),
    Budget(Option<Budget>),
    /// Allows the unpriced models that the session has used so far, although it has a budget.
    AllowUnpriced,
    /// The model, effort or permission mode. A running agent must accept the choice first.
    Agent(Choice),
    /// Leaves the permission mode of the session's next process to the agent's own settings.
    ConfiguredMode,
    /// The arguments for the session's next terminal process.
    TerminalOptions(Vec<String>),
}

impl Preferences {
    /// Sets one of a session's preferences. `unpriced_models` are the models without a price that
    /// the session has used, which [`Preference::AllowUnpriced`] allows despite a budget.
    pub(crate) fn apply(&mut self, preference: Preference, unpriced_models: Vec<String>) {
        match preference {
            Preference::Name(name) => self.name = name,
            Preference::Pinned(is_pinned) => self.is_pinned = is_pinned,
            Preference::WarmMode(mode) => self.warm_mode = mode,
            Preference::Budget(budget) => self.budget = budget,
            Preference::AllowUnpriced => self.allowed_unpriced.extend(unpriced_models),
            Preference::Agent(Choice::Model(model)) => self.model = Some(model),
            Preference::Agent(Choice::Effort(effort)) => self.effort = Some(effort),
            Preference::Agent(Choice::DefaultEffort) => self.effort = None,
            Preference::Agent(Choice::Mode(mode)) => self.permission_mode = Some(mode),
            Preference::ConfiguredMode => self.permission_mode = None,
            Preference::TerminalOptions(options) => self.terminal_options = options,
        }
    }
    /// The preferences for the new session that continues in this session's process after the user
    /// has cleared the conversation.
    pub(crate) fn for_successor(&self) -> Self {
        let Self {
            name: _,
            is_pinned,
            warm_mode,
            budget,
            allowed_unpriced,
            model,
            effort,
            permission_mode,
            terminal_options,
        } = self.clone();
        Self {
            name: None,
            is_pinned,
            warm_mode,
            budget,
            allowed_unpriced,
            model,
            effort,
            permission_mode,
            terminal_options,
        }
    }

    /// Undoes a change of the preferences from `before` to `after`, because the change could not be
    /// saved. Fields that have changed again since are left alone.
    pub(super) fn revert(&mut self, before: &Self, after: &Self) {
        let Self {
            name,
            is_pinned,
            warm_mode,
            budget,
            allowed_unpriced,
            model,
            effort,
            permission_mode,
            terminal_options,
        } = self;
        revert_field(name, &before.name, &after.name);
        revert_field(is_pinned, &before.is_pinned, &after.is_pinned);
        revert_field(warm_mode, &before.warm_mode, &after.warm_mode);
        revert_field(budget, &before.budget, &after.budget);
        revert_field(
            allowed_unpriced,
            &before.allowed_unpriced,
            &after.allowed_unpriced,
        );
        revert_field(model, &before.model, &after.model);
        revert_field(effort, &before.effort, &after.effort);
        revert_field(
            permission_mode,
            &before.permission_mode,
            &after.permission_mode,
        );
        revert_field(
            terminal_options,
            &before.terminal_options,
            &after.terminal_options,
        );
    }
}

/// Sets `field` back to `before`, if it still has the value `after`.
pub(super) fn revert_field<T: PartialEq + Clone>(field: &mut T, before: &T, after: &T) {
    if field == after {
        field.clone_from(before);
    }
}
