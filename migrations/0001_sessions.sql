-- Times are milliseconds since 1970 in UTC.

-- The sessions that Smoor has acted on: the closed-sessions store, and the parked ones.
-- A running session is stored as parked, which is where it will be if Smoor dies.
CREATE TABLE sessions (
    id              TEXT PRIMARY KEY,
    agent           TEXT NOT NULL,
    title           TEXT,
    folder          TEXT,
    permission_mode TEXT,
    model           TEXT,
    -- A JSON array of messages.
    unsent          TEXT NOT NULL,
    state           TEXT NOT NULL,
    cause           TEXT NOT NULL,
    at              INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- What the transcripts say of each session. A row outlives its file.
CREATE TABLE facts (
    session_id    TEXT PRIMARY KEY,
    agent         TEXT NOT NULL,
    title         TEXT,
    folder        TEXT,
    branch        TEXT,
    model         TEXT,
    last_activity INTEGER,
    begun         INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- Each billed response once, however many lines and files repeat it. Money is derived.
CREATE TABLE responses (
    key            TEXT PRIMARY KEY,
    session_id     TEXT NOT NULL,
    model          TEXT NOT NULL,
    at             INTEGER,
    input          INTEGER NOT NULL,
    output         INTEGER NOT NULL,
    cache_read     INTEGER NOT NULL,
    -- Of either lifetime.
    cache_write    INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL,
    -- The owner's claim to the response. A sighting with a lesser one takes it over.
    standing       INTEGER NOT NULL,
    file_ends_at   INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE INDEX responses_by_session ON responses (session_id, model);
CREATE INDEX responses_by_time ON responses (at);

-- How far each file has been read. Emptying this table only causes a rescan.
CREATE TABLE cursors (
    path      BLOB PRIMARY KEY,
    length    INTEGER NOT NULL,
    -- The file's ctime, in nanoseconds.
    changed   INTEGER NOT NULL,
    consumed  INTEGER NOT NULL,
    -- Of the bytes just before `consumed`, to tell a file that grew from one that was replaced.
    tail_hash TEXT NOT NULL,
    memo      TEXT NOT NULL
) STRICT;

-- Each transcript as it was when last proved whole: its length, and the BLAKE3 of those bytes.
CREATE TABLE fingerprints (
    session_id TEXT PRIMARY KEY,
    length     INTEGER NOT NULL,
    hash       TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE trusted_folders (
    path TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;
