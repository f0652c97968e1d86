//! The billed responses that one reading of one file has come across.
//!
//! These types are stored as they are, in `postcard`'s format, which has no field names. So no
//! field or variant may be added, moved or removed without a new format number in the store.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{AgentId, SessionId, Tokens};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UsageBatch {
    pub agent: AgentId,
    pub origin: Option<SessionOrigin>,
    /// The latest time in the file so far. Of two files that hold one response, the copy ends later.
    pub ends_at: UnixMillis,
    pub groups: Vec<UsageGroup>,
}

/// Where a session comes from, for agents whose sessions can replay another's counters.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SessionOrigin {
    pub session: SessionId,
    pub began: UnixMillis,
    pub parent: Option<SessionId>,
    /// It works for its parent, whose cost includes its own. Otherwise it is a fork.
    pub is_subagent: bool,
}

/// Sightings that have all this in common.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UsageGroup {
    pub session: SessionId,
    pub model: String,
    pub attribution: Attribution,
    pub records: Vec<UsageRecord>,
}

/// One line about a response. The same response can be on many lines and in many files.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct UsageRecord {
    pub key: ResponseKey,
    pub at: UnixMillis,
    pub counts: UsageCounts,
    #[serde(rename = "extent")]
    pub completeness: Completeness,
    pub speed: Speed,
    /// It was kept within one region, at a premium.
    pub is_regional: bool,
}

/// The same for every sighting of a response. Among a million, two collide once in 30 million.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default, Serialize, Deserialize,
)]
pub struct ResponseKey(pub u64);

/// Milliseconds since 1970.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct UnixMillis(i64);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
pub struct UsageCounts {
    /// Neither read from the cache nor written to it.
    pub input: u32,
    pub output: u32,
    pub cache_read: u32,
    /// Of either lifetime.
    pub cache_write: u32,
    pub cache_write_1h: u32,
    pub web_searches: u32,
}

/// How good a sighting's claim is that its session paid for the response. The least wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Attribution {
    /// It names the session that made the request.
    Explicit,
    Main,
    Side,
    Copy,
    SideCopy,
    /// It has no id, and its key is made of its counters. So it is the same response as another
    /// only within a session, or when an elder of that session has it.
    Anonymous,
}

/// How much of a request a sighting records.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Completeness {
    /// None, as it is counted elsewhere. It is kept so that a replay of it can be recognised.
    #[serde(rename = "Echo")]
    CountedElsewhere,
    /// None, as it was cut off. It only shows that the cost is a lower bound.
    Lost,
    /// Its output may have gone on.
    Partial,
    #[serde(rename = "Whole")]
    Complete,
}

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

    pub fn push(
        &mut self,
        session: &str,
        model: &str,
        attribution: Attribution,
        sighting: UsageRecord,
    ) {
        let continues = |run: &&mut UsageGroup| {
            run.attribution == attribution && run.model == model && run.session.as_str() == session
        };
        let Some(run) = self.groups.iter_mut().rfind(continues) else {
            return self.groups.push(UsageGroup {
                session: session.into(),
                model: model.into(),
                attribution,
                records: vec![sighting],
            });
        };
        match run
            .records
            .last_mut()
            .filter(|last| last.key == sighting.key && attribution != Attribution::Anonymous)
        {
            Some(last) => *last = last.merged(&sighting),
            None => run.records.push(sighting),
        }
    }
}

impl UsageRecord {
    /// At the standard speed, in any region.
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

    /// The best that two sightings know together: early lines of a response undercount it.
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
    pub fn of(part: impl AsRef<[u8]>) -> Self {
        Self::default().and(part)
    }

    pub fn and(self, part: impl AsRef<[u8]>) -> Self {
        Self(xxh3_64_with_seed(part.as_ref(), self.0))
    }
}

impl UnixMillis {
    /// Later than any other, so that a known time always wins as the earliest.
    pub const UNKNOWN: Self = Self(i64::MAX);
    pub(crate) const BEGINNING: Self = Self(i64::MIN);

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
    /// A cache write with no recorded lifetime counts as a five-minute one.
    pub fn tokens(&self) -> Tokens {
        Tokens {
            input: self.input.into(),
            output: self.output.into(),
            cache_read: self.cache_read.into(),
            cache_write_5m: self.cache_write.saturating_sub(self.cache_write_1h).into(),
            cache_write_1h: self.cache_write_1h.into(),
        }
    }

    /// The same request again, which reads what this one wrote.
    pub(crate) fn repeated(self) -> Self {
        Self {
            cache_read: self.cache_read.saturating_add(self.cache_write),
            cache_write: 0,
            cache_write_1h: 0,
            ..self
        }
    }

    /// Nine tenths will do, since a vendor can round a read down.
    pub(crate) fn has_read_most_of(&self, prefix: u32) -> bool {
        u64::from(self.cache_read) * 10 >= u64::from(prefix) * 9
    }
}

impl Speed {
    /// As both vendors and the price table spell it.
    pub fn named(name: &str) -> Self {
        match name {
            "flex" => Self::Flex,
            "fast" | "priority" => Self::Fast,
            "ultrafast" => Self::Ultrafast,
            _ => Self::Standard,
        }
    }
}
