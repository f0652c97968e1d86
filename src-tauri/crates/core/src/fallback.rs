//! Lets a client read enum values that a newer engine has added.
//!
//! The enums themselves deserialize strictly, so an unknown value in a request, in the settings or
//! in the database is still an error. Instead, each *field* that carries an enum to clients is
//! marked `#[serde(deserialize_with = "or_fallback")]`, and an unknown value there becomes the
//! type's [`Fallback`]:
//!
//! - An optional field becomes `None`. This covers most enums.
//! - An enum with a variant that is safe to show for any value uses that variant.
//! - The remaining enums have an `Unknown` variant. No text parses as that variant, so the engine
//!   never has such a value.
//!
//! A list of enum values uses [`known_items`] instead.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::activity::ActivityKind;
use crate::agent::{PromptKind, ReplyFormat};
use crate::budget::BudgetLevel;
use crate::checkup::CheckLevel;
use crate::conversation::{CallAction, CallKind, Role};
use crate::notices::NoticeKind;
use crate::session::{Interface, State, WaitsFor};
use crate::tasks::TaskStatus;
use crate::warm::WarmMode;

/// An API type that has a stand-in for any value that this version of Smoor does not know, so that
/// a client can read the replies of a newer engine.
pub trait Fallback {
    const FALLBACK: Self;
}

/// Deserializes a `T`, or returns its stand-in value if the value comes from a newer version of
/// Smoor and is unknown to this one.
pub fn or_fallback<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: DeserializeOwned + Fallback,
{
    let value = Value::deserialize(deserializer)?;
    Ok(T::deserialize(value).unwrap_or(T::FALLBACK))
}

/// Deserializes a list, leaving out the items that come from a newer version of Smoor and are
/// unknown to this one.
pub fn known_items<'de, D, T>(deserializer: D) -> Result<Vec<T>, D::Error>
where
    D: Deserializer<'de>,
    T: DeserializeOwned,
{
    let items = Vec::<Value>::deserialize(deserializer)?.into_iter();
    Ok(items.filter_map(|item| T::deserialize(item).ok()).collect())
}

impl<T> Fallback for Option<T> {
    const FALLBACK: Self = None;
}

impl Fallback for Role {
    const FALLBACK: Self = Self::Notice;
}

impl Fallback for CallAction {
    const FALLBACK: Self = Self::Other;
}

impl Fallback for CallKind {
    const FALLBACK: Self = Self::Tool;
}

impl Fallback for ActivityKind {
    const FALLBACK: Self = Self::Tool;
}

impl Fallback for NoticeKind {
    const FALLBACK: Self = Self::Info;
}

/// A client treats a prompt of an unknown kind as a permission prompt, because any prompt can be
/// denied.
impl Fallback for PromptKind {
    const FALLBACK: Self = Self::Permission;
}

impl Fallback for ReplyFormat {
    const FALLBACK: Self = Self::Text;
}

impl Fallback for BudgetLevel {
    const FALLBACK: Self = Self::Near;
}

impl Fallback for CheckLevel {
    const FALLBACK: Self = Self::Warning;
}

impl Fallback for Interface {
    const FALLBACK: Self = Self::Chat;
}

impl Fallback for State {
    const FALLBACK: Self = Self::Unknown;
}

impl Fallback for TaskStatus {
    const FALLBACK: Self = Self::Unknown;
}

impl Fallback for WaitsFor {
    const FALLBACK: Self = Self::Unknown;
}

impl Fallback for WarmMode {
    const FALLBACK: Self = Self::Unknown;
}
