-- The agent home that each session belongs to. Rows for older sessions are inferred from
-- `bookmarks` and from the vault's labels.
CREATE TABLE session_homes (
    session_id  TEXT PRIMARY KEY,
    agent       TEXT NOT NULL,
    home        TEXT NOT NULL,
    -- The session's outdated transcripts in other homes: a JSON array of paths with file stamps.
    left_behind TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- Replies that an agent has given, and that no proof has found in its transcript yet.
CREATE TABLE expected_replies (
    session_id TEXT NOT NULL,
    -- A JSON array of the texts (ids, not content) that identify the reply's line.
    marker     TEXT NOT NULL,
    -- Whether Smoor has waited for that line in vain.
    is_missing INTEGER NOT NULL,
    PRIMARY KEY (session_id, marker)
) STRICT, WITHOUT ROWID;

-- The length and BLAKE3 hash of the contents that Smoor last saw in each file that was rewritten.
CREATE TABLE seen_versions (
    name       TEXT PRIMARY KEY,
    session_id TEXT NOT NULL,
    length     INTEGER NOT NULL,
    hash       TEXT NOT NULL,
    -- The file's ctime, in nanoseconds.
    changed    INTEGER NOT NULL,
    -- Whether the contents are damaged or empty, in which case
    -- an older copy may be the only complete one.
    is_damaged INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The forgotten sessions whose text may still be in free pages, logs, backups or set-aside files.
CREATE TABLE pending_erasures (
    session_id TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;

INSERT INTO pending_erasures SELECT session_id FROM facts WHERE is_forgotten;

-- The cached verdicts did not take homes or edits into account.
DELETE FROM verdicts;
