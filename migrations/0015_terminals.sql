-- 'chat' or 'terminal'.
ALTER TABLE sessions ADD COLUMN interface TEXT NOT NULL DEFAULT 'chat';
-- The user's own arguments for the agent's terminal UI, as a JSON array.
ALTER TABLE sessions ADD COLUMN terminal_options TEXT NOT NULL DEFAULT '[]';
-- Whether the session began without a message, and has had no turn since.
ALTER TABLE sessions ADD COLUMN is_blank INTEGER NOT NULL DEFAULT 0;
-- Whether the session moves into Smoor when its external process exits.
ALTER TABLE sessions ADD COLUMN adopts_on_exit INTEGER NOT NULL DEFAULT 0;

-- What the user had typed into a terminal UI, and not sent, when its process stopped.
CREATE TABLE terminal_drafts (
    session_id TEXT PRIMARY KEY,
    text       TEXT NOT NULL
) STRICT;
