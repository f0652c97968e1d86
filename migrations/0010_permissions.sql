-- What the user chose for the latest new session in each folder. NULL means that the agent
-- follows its own settings.
CREATE TABLE project_choices (
    folder          TEXT PRIMARY KEY,
    agent           TEXT NOT NULL,
    model           TEXT,
    effort          TEXT,
    permission_mode TEXT,
    worktree        INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The permission mode that the session had before its current one.
ALTER TABLE sessions ADD COLUMN former_mode TEXT;

-- Whether the session's last process neither asked for permission nor ran in a sandbox.
ALTER TABLE sessions ADD COLUMN ran_unchecked INTEGER NOT NULL DEFAULT 0;

-- In 0.1.0, a session without a mode always asked for permission. Such a session would follow the
-- agent's settings after this migration, and those can be more lenient. So the sessions that 0.1.0
-- hosted are given the mode that asks.
UPDATE sessions SET permission_mode = CASE agent WHEN 'claude' THEN 'default' WHEN 'codex' THEN 'on-request' END
WHERE permission_mode IS NULL AND (is_new OR id IN (SELECT session_id FROM hosted));
