//! Limits on what a session, or a day, may spend.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::Money;

const WARNING_PERCENT: u128 = 80;

#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub enum Budget {
    #[default]
    Off,
    Of(Money),
}

/// The `[budget]` settings.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Budgets {
    /// For the sessions that have none of their own.
    pub session: Budget,
    pub day: Budget,
    /// A mistake in the settings may hide a budget, so nothing may be spent until it is corrected.
    pub are_unknown: bool,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default, Serialize, Deserialize, TS,
)]
#[serde(rename_all = "snake_case")]
pub enum BudgetLevel {
    #[default]
    Within,
    Near,
    Over,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum BudgetScope {
    Session,
    Day,
}

/// A budget, and how much of it is gone.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Gauge {
    pub scope: BudgetScope,
    pub limit: Money,
    pub spent: Money,
}

/// Why Smoor cannot tell whether a budget holds.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub enum BudgetUncertainty {
    #[error("an error in the settings file, config.toml, may hide a budget. Correct the file")]
    Settings,
    #[error(
        "new spend cannot be saved. Check that Smoor's data folder is writable and that its disk \
         has free space"
    )]
    Spend,
}

impl Budget {
    pub fn gauge(self, scope: BudgetScope, spent: Money) -> Option<Gauge> {
        match self {
            Self::Off => None,
            Self::Of(limit) => Some(Gauge {
                scope,
                limit,
                spent,
            }),
        }
    }
}

impl FromStr for Budget {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        if text.eq_ignore_ascii_case("off") {
            return Ok(Self::Off);
        }
        match text.trim_start_matches('$').parse::<f64>() {
            Ok(usd) if (1e-6..=1e9).contains(&usd) => {
                let millionths = (usd * 1e6).round() as u128;
                Ok(Self::Of(Money(millionths * 1_000_000)))
            }
            _ => Err(
                "a budget is \"off\", or an amount in US dollars above 0 with no comma, such as 20 \
                 or 7.50",
            ),
        }
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Off => f.write_str("off"),
            Self::Of(limit) => limit.usd().fmt(f),
        }
    }
}

impl Gauge {
    pub fn level(&self) -> BudgetLevel {
        match self.spent.0 {
            spent if spent >= self.limit.0 => BudgetLevel::Over,
            spent if spent * 100 >= self.limit.0 * WARNING_PERCENT => BudgetLevel::Near,
            _ => BudgetLevel::Within,
        }
    }

    pub(crate) fn has_room_for(&self, more: Money) -> bool {
        self.level() < BudgetLevel::Over && self.spent.0 + more.0 <= self.limit.0
    }
}

impl fmt::Display for Gauge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (spender, advice) = match self.scope {
            BudgetScope::Session => (
                "This session has",
                "Raise the session's budget to continue.",
            ),
            BudgetScope::Day => (
                "Today's sessions have",
                "Raise the daily budget in Settings to continue.",
            ),
        };
        let (spent, limit) = (self.spent.usd(), self.limit.usd());
        write!(f, "{spender} spent ${spent:.2} of a ${limit:.2} budget.")?;
        if self.level() == BudgetLevel::Over {
            write!(f, " {advice}")?;
        }
        Ok(())
    }
}
