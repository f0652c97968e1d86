//! What Smoor has seen of each transcript, and what its last proof found.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use smoor_core::{Fingerprint, SessionId, Verdict};
use sqlx::types::Json;

use crate::cursor::name_of;
use crate::homes::{self, OnConflict};
use crate::{
    ExpectedReply, FilePosition, FileStamp, FileVersion, SessionHome, Store, StoreError, replies,
    versions,
};

/// All of a transcript at its last proof, and the end of each of the session's files at the last scan.
#[derive(Debug, Clone, Default)]
pub struct ProofBaseline {
    pub fingerprint: Option<Fingerprint>,
    pub furthest: Vec<(PathBuf, FilePosition)>,
    /// The replies that the agent has given since that proof.
    pub replies: Vec<ExpectedReply>,
}

/// A verdict, which holds for as long as these files are as they were, or still do not exist.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredVerdict {
    pub verdict: Verdict,
    pub basis: Vec<(PathBuf, Option<FileStamp>)>,
    /// Of the Smoor that gave it. Another may have other rules.
    pub version: String,
}

/// `whole` is absent if the transcript was refused.
#[derive(Debug)]
pub struct ProofRecord {
    pub id: SessionId,
    pub fingerprint: Option<Fingerprint>,
    pub verdict: Option<StoredVerdict>,
    pub furthest: FurthestUpdate,
    /// The session's home, if the proof found that it has changed.
    pub home: Option<SessionHome>,
    /// The transcript's text, if the proof found that it was rewritten.
    pub version: Option<FileVersion>,
    /// The replies that the proof found, or whose loss the user accepted.
    pub settled_replies: Vec<ExpectedReply>,
}

impl ProofRecord {
    /// A proof that changes nothing, except that the session has no cached verdict.
    pub fn new(id: SessionId) -> Self {
        let (scans, settled_replies) = (FurthestUpdate::Keep, Vec::new());
        Self {
            id,
            fingerprint: None,
            verdict: None,
            furthest: scans,
            home: None,
            version: None,
            settled_replies,
        }
    }
}

/// What a proof has found out about the ends that scans saw.
#[derive(Debug, PartialEq)]
pub enum FurthestUpdate {
    Keep,
    /// The bytes now at the end of this file need not be those of the whole one.
    IgnoreTail(PathBuf),
    /// The session's files count as they are now.
    Reset,
}

impl Store {
    pub async fn proof_baselines(
        &self,
        ids: &[SessionId],
    ) -> Result<HashMap<SessionId, ProofBaseline>, StoreError> {
        let mut seen: HashMap<SessionId, ProofBaseline> = HashMap::new();
        let query = sqlx::query_as(
            "SELECT session_id, length, hash, name, inherited, turns, edition FROM fingerprints
             WHERE session_id IN (SELECT value FROM json_each(?))",
        );
        let rows: Vec<(String, _, _, _, _, _, _)> =
            query.bind(Json(ids)).fetch_all(&self.pool).await?;
        for (id, length, hash, name, inherited, turns, edition) in rows {
            seen.entry(id.into()).or_default().fingerprint = Some(Fingerprint {
                length,
                hash,
                name,
                inherited,
                turns,
                edition,
            });
        }
        let query = sqlx::query_as(
            "SELECT session_id, path, furthest, furthest_hash FROM bookmarks
             WHERE furthest > 0 AND session_id IN (SELECT value FROM json_each(?))",
        );
        let rows: Vec<(String, String, _, _)> = query.bind(Json(ids)).fetch_all(&self.pool).await?;
        for (id, path, offset, tail_hash) in rows {
            seen.entry(id.into())
                .or_default()
                .furthest
                .push((path.into(), FilePosition { offset, tail_hash }));
        }
        for (id, reply) in self.expected_replies(ids).await? {
            seen.entry(id).or_default().replies.push(reply);
        }
        Ok(seen)
    }

    /// The cached verdicts, which are parsed as the iterator is used. A verdict in a form that this version
    /// cannot read is left out, and so its session is proved anew.
    pub async fn stored_verdicts(
        &self,
        ids: &[SessionId],
    ) -> Result<impl Iterator<Item = (SessionId, StoredVerdict)> + use<>, StoreError> {
        let query = sqlx::query_as(
            "SELECT * FROM verdicts WHERE session_id IN (SELECT value FROM json_each(?))",
        );
        let rows: Vec<(String, String)> = query.bind(Json(ids)).fetch_all(&self.pool).await?;
        Ok(rows
            .into_iter()
            .filter_map(|(id, ruling)| Some((id.into(), serde_json::from_str(&ruling).ok()?))))
    }

    pub async fn save_proofs(&self, proofs: &[ProofRecord]) -> Result<(), StoreError> {
        let mut transaction = self.pool.begin().await?;
        for ProofRecord {
            id,
            fingerprint,
            verdict: ruling,
            furthest: scans,
            home,
            version,
            settled_replies,
        } in proofs
        {
            if let Some(home) = home {
                homes::save(&mut transaction, vec![(id, home)], OnConflict::Replace).await?;
            }
            if let Some(version) = version {
                versions::save(&mut transaction, version).await?;
            }
            for reply in settled_replies {
                replies::remove(&mut transaction, id, reply).await?;
            }
            if let Some(Fingerprint {
                length,
                hash,
                name,
                inherited,
                turns,
                edition,
            }) = fingerprint
            {
                let query = sqlx::query(
                    "INSERT OR REPLACE INTO fingerprints (session_id, length, hash, name, inherited, turns, edition)
                     VALUES (?, ?, ?, ?, ?, ?, ?)",
                );
                let query = query
                    .bind(id.as_str())
                    .bind(length.cast_signed())
                    .bind(hash)
                    .bind(name)
                    .bind(inherited);
                query
                    .bind(turns)
                    .bind(edition)
                    .execute(&mut *transaction)
                    .await?;
            }
            let of_scans = match scans {
                FurthestUpdate::Keep => None,
                FurthestUpdate::IgnoreTail(path) => {
                    let query = "UPDATE bookmarks SET furthest_hash = ? WHERE path = ? AND furthest_hash = tail_hash";
                    Some(
                        sqlx::query(query)
                            .bind(FilePosition::ANY_TAIL)
                            .bind(name_of(path)),
                    )
                }
                FurthestUpdate::Reset => Some(
                    sqlx::query("UPDATE bookmarks SET furthest = 0 WHERE session_id = ?")
                        .bind(id.as_str()),
                ),
            };
            if let Some(query) = of_scans {
                query.execute(&mut *transaction).await?;
            }
            // A verdict that rests on a path which is not UTF-8 cannot be cached, and is proved anew each time.
            let query = match ruling
                .as_ref()
                .and_then(|ruling| serde_json::to_string(ruling).ok())
            {
                Some(ruling) => sqlx::query(
                    "INSERT OR REPLACE INTO verdicts (ruling, session_id) VALUES (?, ?)",
                )
                .bind(ruling),
                None => sqlx::query("DELETE FROM verdicts WHERE session_id = ?"),
            };
            query.bind(id.as_str()).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }
}
