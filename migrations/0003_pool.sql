ALTER TABLE sessions ADD COLUMN name TEXT;
ALTER TABLE sessions ADD COLUMN is_kept INTEGER NOT NULL DEFAULT 0;
-- No agent has had it yet.
ALTER TABLE sessions ADD COLUMN is_new INTEGER NOT NULL DEFAULT 0;
-- A JSON array of the messages that wait for a process.
ALTER TABLE sessions ADD COLUMN queued TEXT NOT NULL DEFAULT '[]';

-- Smoor's own processes, from before their spawn until nothing of them is left. Rows that are here
-- at a start are the orphans of a Smoor that was killed.
CREATE TABLE children (
    -- The name of the variable that it and its descendants have.
    marker  TEXT PRIMARY KEY,
    boot    TEXT NOT NULL,
    pid     INTEGER,
    -- In clock ticks since the boot.
    started INTEGER
) STRICT, WITHOUT ROWID;

-- The sessions that terminals and editors had open when an engine last looked.
CREATE TABLE open_elsewhere (
    session_id TEXT NOT NULL,
    agent      TEXT NOT NULL,
    pid        INTEGER NOT NULL,
    boot       TEXT NOT NULL
) STRICT;
