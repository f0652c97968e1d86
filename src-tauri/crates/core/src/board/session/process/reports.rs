//! What a process has reported about itself, for its session's card.

use crate::agent::{AgentEvent, Permissions};
use crate::catalog::{Payer, UsageWindow};

/// The latest figures that an agent's process has reported, such as its memory use. They are only
/// displayed; no rule depends on them.
#[derive(Debug, Default)]
pub(crate) struct ProcessReports {
    permissions: Option<Permissions>,
    former_payer: Option<Payer>,
    is_in_overage: bool,
    usage_windows: Vec<UsageWindow>,
    context_size: Option<u64>,
    memory: Option<u64>,
}

impl ProcessReports {
    /// Stores the figure that `event` reports, such as the memory use. Other events are ignored.
    pub(crate) fn observe(&mut self, event: &AgentEvent) {
        match event {
            AgentEvent::Permissions(permissions) => self.permissions = Some(permissions.clone()),
            AgentEvent::Overage(is_in_overage) => self.is_in_overage = *is_in_overage,
            AgentEvent::UsageWindow(window) => self.update_usage_window(window.clone()),
            AgentEvent::ContextSize(tokens) => self.context_size = Some(*tokens),
            AgentEvent::Memory(bytes) => self.memory = Some(*bytes),
            _ => {}
        }
    }

    pub(crate) fn set_former_payer(&mut self, payer: Option<Payer>) {
        self.former_payer = payer;
    }

    pub(crate) fn permissions(&self) -> Option<&Permissions> {
        self.permissions.as_ref()
    }

    pub(crate) fn former_payer(&self) -> Option<Payer> {
        self.former_payer
    }

    pub(crate) fn is_in_overage(&self) -> bool {
        self.is_in_overage
    }

    pub(crate) fn usage_windows(&self) -> &[UsageWindow] {
        &self.usage_windows
    }

    pub(crate) fn context_size(&self) -> Option<u64> {
        self.context_size
    }

    pub(crate) fn memory(&self) -> Option<u64> {
        self.memory
    }

    fn update_usage_window(&mut self, window: UsageWindow) {
        let mut windows = self.usage_windows.iter_mut();
        match windows.find(|known| known.label == window.label) {
            Some(known) => *known = window,
            None => self.usage_windows.push(window),
        }
    }
}
