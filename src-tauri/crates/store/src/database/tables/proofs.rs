//! What Smoor has seen of each transcript, and the verdict of its last proof.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use smoor_core::{Fingerprint, SessionId, Verdict};
use sqlx::SqliteConnection;
use sqlx::types::Json;

use super::homes::{self, OnConflict};
use super::{replies, versions};
use crate::cursor::path_key;
use crate::{ExpectedReply, FilePosition, FileStamp, FileVersion, SessionHome, Store, StoreError};

/// What Smoor has seen of a session before, against which a proof checks that nothing was lost.
#[derive(Debug, Clone, Default)]
pub struct ProofBaseline {
    /// The fingerprint of the transcript's contents at its last successful proof.
    pub fingerprint: Option<Fingerprint>,
    /// The furthest position that scans have reached in each of the session's files.
    pub furthest: Vec<(PathBuf, FilePosition)>,
    /// The replies that the agent has given since the last proof.
    pub replies: Vec<ExpectedReply>,
}

/// The cached result of a proof, which holds for as long as the files that it depends on stay
/// unchanged. The verdict is stored as JSON, so the field names must stay.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredVerdict {
    pub verdict: Verdict,
    /// The files on which the verdict depends, each with its length and change time, or `None` if
    /// the file did not exist.
    pub basis: Vec<(PathBuf, Option<FileStamp>)>,
    /// The version of Smoor that reached the verdict. Another version may have different rules.
    pub version: String,
}

/// Everything that one proof changes in the database.
#[derive(Debug)]
pub struct ProofRecord {
    pub id: SessionId,
    /// The transcript's new fingerprint, or `None` if the proof failed and the old one stays.
    pub fingerprint: Option<Fingerprint>,
    /// The proof's result, to be cached for the session. `None` removes the cached result.
    pub verdict: Option<StoredVerdict>,
    pub furthest: FurthestUpdate,
    /// The session's new home, if the proof found that the home has changed.
    pub home: Option<SessionHome>,
    /// The hash and other details of the transcript's new contents, if the proof found that the
    /// transcript was rewritten.
    pub version: Option<FileVersion>,
    /// The agent's replies that later proofs need not look for, because this proof found them in
    /// the transcript or the user accepted their loss.
    pub settled_replies: Vec<ExpectedReply>,
}

impl ProofRecord {
    /// Creates a proof's update for the database that changes nothing, except that it removes the
    /// session's cached verdict.
    pub fn new(id: SessionId) -> Self {
        Self {
            id,
            fingerprint: None,
            verdict: None,
            furthest: FurthestUpdate::Keep,
            home: None,
            version: None,
            settled_replies: Vec::new(),
        }
    }
}

/// How a proof changes the furthest positions that scans have reached in a session's files.
#[derive(Debug, PartialEq)]
pub enum FurthestUpdate {
    /// The furthest scanned positions in the session's files stay as they are.
    Keep,
    /// Forgets which bytes a scan saw at the end of this damaged file, since they may be wrong. A
    /// file that replaces it is accepted if it is at least as long.
    IgnoreTail(PathBuf),
    /// Forgets how far scans have read in the session's files, so that a file that is now shorter
    /// or rewritten is accepted as it is.
    Reset,
}

impl Store {
    /// Returns what Smoor has seen of each of these sessions before, against which a proof checks
    /// that nothing was lost. A session of which nothing is stored is left out.
    pub async fn proof_baselines(
        &self,
        ids: &[SessionId],
    ) -> Result<HashMap<SessionId, ProofBaseline>, StoreError> {
        let mut baselines: HashMap<SessionId, ProofBaseline> = HashMap::new();
        let query = sqlx::query_as(
            "SELECT session_id, length, hash, name, inherited, turns, edition FROM fingerprints
             WHERE session_id IN (SELECT value FROM json_each(?))",
        );
        let rows: Vec<(String, _, _, _, _, _, _)> =
            query.bind(Json(ids)).fetch_all(&self.pool).await?;
        for (id, length, hash, name, inherited, turns, edition) in rows {
            baselines.entry(id.into()).or_default().fingerprint = Some(Fingerprint {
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
            baselines
                .entry(id.into())
                .or_default()
                .furthest
                .push((path.into(), FilePosition { offset, tail_hash }));
        }
        for (id, reply) in self.expected_replies(ids).await? {
            baselines.entry(id).or_default().replies.push(reply);
        }
        Ok(baselines)
    }

    /// Returns the cached verdicts of these sessions, which are parsed as the iterator advances. A
    /// verdict that this version cannot parse is left out, so its session is proved again.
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
            .filter_map(|(id, json)| Some((id.into(), serde_json::from_str(&json).ok()?))))
    }

    /// Stores the results of all of these proofs, or of none.
    pub async fn save_proofs(&self, proofs: &[ProofRecord]) -> Result<(), StoreError> {
        let mut transaction = self.pool.begin().await?;
        for proof in proofs {
            save_proof(&mut transaction, proof).await?;
        }
        Ok(transaction.commit().await?)
    }
}

async fn save_proof(db: &mut SqliteConnection, proof: &ProofRecord) -> sqlx::Result<()> {
    let id = &proof.id;
    if let Some(home) = &proof.home {
        homes::save(db, vec![(id, home)], OnConflict::Replace).await?;
    }
    if let Some(version) = &proof.version {
        versions::save(db, version).await?;
    }
    for reply in &proof.settled_replies {
        replies::remove(db, id, reply).await?;
    }
    if let Some(fingerprint) = &proof.fingerprint {
        save_fingerprint(db, id, fingerprint).await?;
    }
    update_furthest(db, id, &proof.furthest).await?;
    save_verdict(db, id, proof.verdict.as_ref()).await
}

async fn save_fingerprint(
    db: &mut SqliteConnection,
    id: &SessionId,
    fingerprint: &Fingerprint,
) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT OR REPLACE INTO fingerprints
         (session_id, length, hash, name, inherited, turns, edition)
         VALUES (?, ?, ?, ?, ?, ?, ?)",
    )
    .bind(id.as_str())
    .bind(fingerprint.length.cast_signed())
    .bind(&fingerprint.hash)
    .bind(&fingerprint.name)
    .bind(&fingerprint.inherited)
    .bind(fingerprint.turns)
    .bind(fingerprint.edition)
    .execute(db)
    .await?;
    Ok(())
}

async fn update_furthest(
    db: &mut SqliteConnection,
    id: &SessionId,
    update: &FurthestUpdate,
) -> sqlx::Result<()> {
    let query = match update {
        FurthestUpdate::Keep => return Ok(()),
        FurthestUpdate::IgnoreTail(path) => sqlx::query(
            "UPDATE bookmarks SET furthest_hash = ? WHERE path = ? AND furthest_hash = tail_hash",
        )
        .bind(FilePosition::ANY_TAIL)
        .bind(path_key(path)),
        FurthestUpdate::Reset => {
            sqlx::query("UPDATE bookmarks SET furthest = 0 WHERE session_id = ?").bind(id.as_str())
        }
    };
    query.execute(db).await?;
    Ok(())
}

/// Replaces the session's stored verdict, or removes it if there is no new one.
async fn save_verdict(
    db: &mut SqliteConnection,
    id: &SessionId,
    verdict: Option<&StoredVerdict>,
) -> sqlx::Result<()> {
    // A verdict that depends on a path which is not UTF-8 cannot be stored as JSON, so its session
    // is proved again each time.
    let json = verdict.and_then(|verdict| serde_json::to_string(verdict).ok());
    let query = match json {
        Some(json) => {
            sqlx::query("INSERT OR REPLACE INTO verdicts (ruling, session_id) VALUES (?, ?)")
                .bind(json)
        }
        None => sqlx::query("DELETE FROM verdicts WHERE session_id = ?"),
    };
    query.bind(id.as_str()).execute(db).await?;
    Ok(())
}
