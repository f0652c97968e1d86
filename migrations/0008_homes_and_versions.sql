-- The agent home that each session belongs to. Sessions from before this table get their rows from
-- `bookmarks` and from the vault's labels.
CREATE TABLE session_homes (
    session_id  TEXT PRIMARY KEY,
    agent       TEXT NOT NULL,
    home        TEXT NOT NULL,
    -- A JSON array of the session's outdated transcripts in other homes, each a path and a `smoor_store::Stamp`.
    left_behind TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- Replies that an agent has given, and that no proof has found in its transcript yet.
CREATE TABLE expected_replies (
    session_id TEXT NOT NULL,
    -- A JSON array of the texts that identify the reply's line. They are ids, and no part of the reply.
    marker     TEXT NOT NULL,
    -- Smoor waited for the line, and it did not come.
    is_missing INTEGER NOT NULL,
    PRIMARY KEY (session_id, marker)
) STRICT, WITHOUT ROWID;

-- For each file that was rewritten, the text that Smoor last saw in it: its length and its BLAKE3.
CREATE TABLE seen_versions (
    name       TEXT PRIMARY KEY,
    session_id TEXT NOT NULL,
    length     INTEGER NOT NULL,
    hash       TEXT NOT NULL,
    -- The file's ctime, in nanoseconds.
    changed    INTEGER NOT NULL,
    -- The text is damaged or empty, so an older copy may be the only whole one.
    is_damaged INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The forgotten sessions whose text may still be in free pages, logs, backups or set-aside files.
CREATE TABLE pending_erasures (
    session_id TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;

INSERT INTO pending_erasures SELECT session_id FROM facts WHERE is_forgotten;

-- These verdicts took no account of homes or of edits.
DELETE FROM verdicts;
