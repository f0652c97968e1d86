-- What a session was known by until its agent named it.
ALTER TABLE sessions ADD COLUMN provisional_id TEXT;

ALTER TABLE facts ADD COLUMN is_forgotten INTEGER NOT NULL DEFAULT 0;

-- The transcript's name, and the BLAKE3 of the history that it takes from other files.
ALTER TABLE fingerprints ADD COLUMN name TEXT;
ALTER TABLE fingerprints ADD COLUMN inherited TEXT;

-- What the last proof found, for the cards. Emptying this table only causes new proofs.
CREATE TABLE verdicts (
    session_id TEXT PRIMARY KEY,
    -- A `smoor_store::Ruling` in JSON.
    ruling     TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- The sessions that Smoor has started or restored, which a vault of the scope `hosted` covers.
CREATE TABLE hosted (
    session_id TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;

INSERT INTO hosted SELECT id FROM sessions WHERE state = 'parked' OR cause IN ('user', 'cleared');
