-- The search index. It can be rebuilt from the transcripts, so one with an unknown
-- `user_version` is replaced.

CREATE TABLE IF NOT EXISTS cursors (
    path      TEXT PRIMARY KEY,
    length    INTEGER NOT NULL,
    changed   INTEGER NOT NULL,
    consumed  INTEGER NOT NULL,
    tail_hash INTEGER NOT NULL
) STRICT;

-- A few kilobytes of one conversation. Ranking a common word over single messages is too slow.
CREATE TABLE IF NOT EXISTS passages (
    id         INTEGER PRIMARY KEY,
    path       TEXT NOT NULL,
    session_id TEXT NOT NULL,
    -- Of its last entry, in milliseconds since 1970.
    at         INTEGER NOT NULL,
    bytes      INTEGER NOT NULL
) STRICT;

CREATE INDEX IF NOT EXISTS passages_by_path ON passages (path);

-- By passage. `humps` has its camelCase words again, taken apart.
CREATE VIRTUAL TABLE IF NOT EXISTS texts USING fts5(text, humps, tokenize = 'unicode61 remove_diacritics 2');
