//! Limits on what one session, or all sessions in one day, may spend.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::Money;
use crate::amount::parse_dollars;

/// The percentage of a budget that must be spent before the user is warned.
const WARNING_PERCENT: u128 = 80;

/// A spending limit, or none. The text form is "off" or an amount in US dollars.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub enum Budget {
    #[default]
    Off,
    Of(Money),
}

/// The budgets from the `[budget]` section of the settings.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Budgets {
    /// The default budget, which applies to each session that has no budget of its own.
    pub session: Budget,
    pub day: Budget,
    /// Whether an error in the settings may hide a budget. If so, nothing may be spent until the
    /// error is corrected.
    pub are_unknown: bool,
}

/// How close spend is to its budget: `near` from 80%, and `over` from 100%.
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

/// Whether a budget limits one session or one day.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum BudgetScope {
    Session,
    Day,
}

/// A budget together with the amount spent against it. The text form is a message for the user.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct BudgetSpend {
    pub scope: BudgetScope,
    pub limit: Money,
    pub spent: Money,
}

/// Why Smoor cannot tell whether spend is within its budgets. The message continues a sentence
/// after "because".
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
    /// Compares `spent` with this budget. Returns `None` if the budget is off.
    pub fn spend(self, scope: BudgetScope, spent: Money) -> Option<BudgetSpend> {
        match self {
            Self::Off => None,
            Self::Of(limit) => Some(BudgetSpend {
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
        const EXPECTED: &str =
            "a budget is \"off\", or an amount in US dollars above 0, such as 20 or 7.50";
        let text = text.trim();
        if text.eq_ignore_ascii_case("off") {
            return Ok(Self::Off);
        }
        let usd = parse_dollars(text).map_err(|error| error.message(EXPECTED))?;
        if !(1e-6..=1e9).contains(&usd) {
            return Err(EXPECTED);
        }
        let millionths = (usd * 1e6).round() as u128;
        Ok(Self::Of(Money(millionths * 1_000_000)))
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

impl BudgetSpend {
    pub fn level(&self) -> BudgetLevel {
        match self.spent.0 {
            spent if spent >= self.limit.0 => BudgetLevel::Over,
            spent if spent * 100 >= self.limit.0 * WARNING_PERCENT => BudgetLevel::Near,
            _ => BudgetLevel::Within,
        }
    }

    /// Whether `more` can be spent without exceeding the budget.
    pub(crate) fn has_room_for(&self, more: Money) -> bool {
        self.level() < BudgetLevel::Over && self.spent.0 + more.0 <= self.limit.0
    }
}

impl fmt::Display for BudgetSpend {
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
