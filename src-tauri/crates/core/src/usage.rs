//! The token usage that transcripts record, in the form in which it is read, stored and counted.
//!
//! These types are stored in `postcard`'s format, which has no field names. No field or variant may
//! be added, moved or removed without a new format number in the store. A [`UsageRecord`] is also
//! stored as JSON, for pings, so the serialized names of its fields and variants must stay too.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{AgentId, SessionId, Tokens};

/// The token usage that was found in one read of one transcript.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UsageBatch {
    pub agent: AgentId,
    pub origin: Option<SessionOrigin>,
    /// The latest time in the transcript so far. If two transcripts hold the same model response,
    /// the one that ends later is taken to have copied it, as a fork does.
    pub ends_at: UnixMillis,
    pub groups: Vec<UsageGroup>,
}

/// When a session began, and which session it is a fork or a subagent of. This keeps usage from
/// being counted twice where a session repeats the usage counters of its parent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SessionOrigin {
    pub session: SessionId,
    pub began: UnixMillis,
    pub parent: Option<SessionId>,
    /// Whether the session is a subagent, whose cost is part of its parent's. Otherwise a session
    /// with a parent is a fork.
    pub is_subagent: bool,
}

/// Usage records that have the same session and model, and the same evidence that this session paid
/// for them ([`Attribution`]).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UsageGroup {
    pub session: SessionId,
    pub model: String,
    pub attribution: Attribution,
    pub records: Vec<UsageRecord>,
}

/// What one line of a transcript says about the usage of one response. The same response can appear
/// on many lines and in many files.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct UsageRecord {
    pub key: ResponseKey,
    pub at: UnixMillis,
    pub counts: UsageCounts,
    // The name in stored JSON.
    #[serde(rename = "extent")]
    pub completeness: Completeness,
    pub speed: Speed,
    /// Whether the request was processed within one region, which costs a premium.
    pub is_regional: bool,
}

/// A 64-bit hash that is the same for every record of one response. Among a million responses, the
/// chance that any two collide is about 1 in 30 million.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default, Serialize, Deserialize,
)]
pub struct ResponseKey(pub u64);

/// A time in milliseconds since 1970, in a compact form for storage.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct UnixMillis(i64);

/// The numbers of tokens and web searches that one request used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
pub struct UsageCounts {
    /// The input tokens that were neither read from the prompt cache nor written to it.
    pub input: u32,
    pub output: u32,
    pub cache_read: u32,
    /// The tokens written to the cache, with either lifetime.
    pub cache_write: u32,
    /// The part of `cache_write` that was written with the one-hour lifetime.
    pub cache_write_1h: u32,
    pub web_searches: u32,
}

/// How strongly a usage record shows that its own session paid for the response. If several
/// sessions record the same response, the session whose variant is listed first here is charged.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Attribution {
    /// The record names the session that made the request.
    Explicit,
    /// The usage record is part of the session's main conversation.
    Main,
    /// The record is outside the main conversation, as the request of a subagent is.
    Side,
    /// The usage record was copied from the main conversation of the session that this one was
    /// forked from.
    Copy,
    /// The usage record was copied when the session was forked, and is outside the main
    /// conversation, as the request of a subagent is.
    SideCopy,
    /// The usage record has no id, so its key is derived from its token counts. Two such records
    /// describe the same response only if they are in the same session, or if one session was
    /// forked from the other.
    Anonymous,
}

/// How much of a request's usage a record holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Completeness {
    /// The usage is counted from another record. This record is kept only so that its copy in a
    /// forked session is not counted.
    #[serde(rename = "Echo")]
    CountedElsewhere,
    /// The request was interrupted and its usage is unknown, which makes the total a lower bound.
    Lost,
    /// The response may have had more output than the record shows.
    Partial,
    /// The record holds the request's final usage.
    #[serde(rename = "Whole")]
    Complete,
}

/// The service tier of a request, which multiplies its price.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default, Serialize, Deserialize)]
pub enum Speed {
    #[default]
    Standard,
    Flex,
    Fast,
    Ultrafast,
}

impl UsageBatch {
    pub fn new(agent: AgentId) -> Self {
        Self {
            agent,
            origin: None,
            ends_at: UnixMillis::UNKNOWN,
            groups: Vec::new(),
        }
    }

    /// Adds a usage record to the batch. A record that directly follows another record of the same
    /// response is merged into that record.
    pub fn push(
        &mut self,
        session: &str,
        model: &str,
        attribution: Attribution,
        record: UsageRecord,
    ) {
        let group = self.groups.iter_mut().rfind(|group| {
            group.attribution == attribution
                && group.model == model
                && group.session.as_str() == session
        });
        let Some(group) = group else {
            self.groups.push(UsageGroup {
                session: session.into(),
                model: model.into(),
                attribution,
                records: vec![record],
            });
            return;
        };
        match group.records.last_mut() {
            Some(last) if last.key == record.key && attribution != Attribution::Anonymous => {
                *last = last.merged(&record);
            }
            _ => group.records.push(record),
        }
    }
}

impl UsageRecord {
    /// Creates a complete record of a request at the standard speed, without a regional premium.
    pub fn complete(key: ResponseKey, at: UnixMillis, counts: UsageCounts) -> Self {
        Self {
            key,
            at,
            counts,
            completeness: Completeness::Complete,
            speed: Speed::Standard,
            is_regional: false,
        }
    }

    /// Combines two usage records of one model response. The response's early lines in the
    /// transcript undercount its usage, so the larger of each count is taken.
    pub(crate) fn merged(&self, other: &Self) -> Self {
        let (a, b) = (self.counts, other.counts);
        Self {
            key: self.key,
            at: self.at.min(other.at),
            counts: UsageCounts {
                input: a.input.max(b.input),
                output: a.output.max(b.output),
                cache_read: a.cache_read.max(b.cache_read),
                cache_write: a.cache_write.max(b.cache_write),
                cache_write_1h: a.cache_write_1h.max(b.cache_write_1h),
                web_searches: a.web_searches.max(b.web_searches),
            },
            completeness: self.completeness.max(other.completeness),
            speed: self.speed.max(other.speed),
            is_regional: self.is_regional || other.is_regional,
        }
    }
}

impl ResponseKey {
    /// Creates the key by which the usage records of one model response are recognized, by hashing
    /// a value that identifies the response, such as its id.
    pub fn of(part: impl AsRef<[u8]>) -> Self {
        Self::default().and(part)
    }

    /// Mixes a further value that identifies a model response into the hash that serves as the
    /// response's key.
    pub fn and(self, part: impl AsRef<[u8]>) -> Self {
        Self(xxh3_64_with_seed(part.as_ref(), self.0))
    }
}

impl UnixMillis {
    /// Stands for a time that was not recorded. The value is later than any other, so a known time
    /// always wins as the earliest.
    pub const UNKNOWN: Self = Self(i64::MAX);
    /// A time that is earlier than any other.
    pub(crate) const BEGINNING: Self = Self(i64::MIN);

    /// Converts the stored time to a `Timestamp`, or returns `None` if the time is unknown.
    pub fn timestamp(self) -> Option<Timestamp> {
        Timestamp::from_millisecond(self.0).ok()
    }
}

impl From<Timestamp> for UnixMillis {
    fn from(time: Timestamp) -> Self {
        Self(time.as_millisecond())
    }
}

impl From<Option<Timestamp>> for UnixMillis {
    fn from(time: Option<Timestamp>) -> Self {
        time.map_or(Self::UNKNOWN, Self::from)
    }
}

impl UsageCounts {
    /// Splits the counts into categories that do not overlap. A cache write with no recorded
    /// lifetime counts as a five-minute write.
    pub fn tokens(&self) -> Tokens {
        Tokens {
            input: self.input.into(),
            output: self.output.into(),
            cache_read: self.cache_read.into(),
            cache_write_5m: self.cache_write.saturating_sub(self.cache_write_1h).into(),
            cache_write_1h: self.cache_write_1h.into(),
        }
    }

    /// Returns the usage that the same request would have if it were sent again, and so read from
    /// the cache what this request wrote.
    pub(crate) fn repeated(self) -> Self {
        Self {
            cache_read: self.cache_read.saturating_add(self.cache_write),
            cache_write: 0,
            cache_write_1h: 0,
            ..self
        }
    }

    /// Whether the request read at least nine tenths of `prefix` tokens from the cache. That counts
    /// as a hit, because a vendor can round a read down.
    pub(crate) fn has_read_most_of(&self, prefix: u32) -> bool {
        u64::from(self.cache_read) * 10 >= u64::from(prefix) * 9
    }
}

impl Speed {
    /// Parses a service tier as the vendors and the price table spell it. Any other name is
    /// standard.
    pub fn named(name: &str) -> Self {
        match name {
            "flex" => Self::Flex,
            "fast" | "priority" => Self::Fast,
            "ultrafast" => Self::Ultrafast,
            _ => Self::Standard,
        }
    }
}
