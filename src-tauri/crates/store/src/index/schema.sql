-- The search index. It can be rebuilt from the transcripts, so an index with an unknown
-- `user_version` is replaced.

-- How far each file has been indexed.
CREATE TABLE IF NOT EXISTS cursors (
    path      TEXT PRIMARY KEY,
    length    INTEGER NOT NULL,
    changed   INTEGER NOT NULL,
    consumed  INTEGER NOT NULL,
    tail_hash INTEGER NOT NULL
) STRICT;

-- A few kilobytes of one conversation. Ranking a common word by single messages is too slow.
CREATE TABLE IF NOT EXISTS passages (
    id         INTEGER PRIMARY KEY,
    path       TEXT NOT NULL,
    session_id TEXT NOT NULL,
    -- The time of the passage's last entry, in milliseconds since 1970.
    at         INTEGER NOT NULL,
    bytes      INTEGER NOT NULL
) STRICT;

CREATE INDEX IF NOT EXISTS passages_by_path ON passages (path);

-- The text of each passage, under the passage's id. `humps` repeats the text's camelCase words,
-- split into their parts.
CREATE VIRTUAL TABLE IF NOT EXISTS texts
USING fts5(text, humps, tokenize = 'unicode61 remove_diacritics 2');
