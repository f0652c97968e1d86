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

-- What the agents' files say of each session. A row outlives them.
CREATE TABLE facts (
    session_id    TEXT PRIMARY KEY,
    agent         TEXT NOT NULL,
    title         TEXT,
    name          TEXT,
    folder        TEXT,
    branch        TEXT,
    model         TEXT,
    works_for     TEXT,
    last_activity INTEGER,
    open_turn     INTEGER,
    begun         INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The tokens of each response, from which money is derived. Only added to, and it outlives the
-- transcripts. In format 1 a page is a run of `smoor_core::usage::Usage` values, in postcard.
-- A row for each response would take longer to write and read than the transcripts take to parse.
CREATE TABLE usage_pages (
    id     INTEGER PRIMARY KEY,
    format INTEGER NOT NULL,
    page   BLOB NOT NULL
) STRICT;

-- How far each file has been read. Emptying this table only causes a rescan.
CREATE TABLE bookmarks (
    path          TEXT PRIMARY KEY,
    session_id    TEXT,
    length        INTEGER NOT NULL,
    -- The file's ctime, in nanoseconds.
    changed       INTEGER NOT NULL,
    consumed      INTEGER NOT NULL,
    -- Of the bytes just before `consumed`, to tell a file that grew from one that was replaced.
    tail_hash     INTEGER NOT NULL,
    -- The same two, as they were before the file was cut or replaced, if it ever was.
    furthest      INTEGER NOT NULL,
    furthest_hash INTEGER NOT NULL,
    skipped_line  INTEGER NOT NULL,
    memo          TEXT NOT NULL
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
