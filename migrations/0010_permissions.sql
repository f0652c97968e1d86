-- What the user chose for the latest new session in each folder. Null stands for the agent's own settings.
CREATE TABLE project_choices (
    folder          TEXT PRIMARY KEY,
    agent           TEXT NOT NULL,
    model           TEXT,
    effort          TEXT,
    permission_mode TEXT,
    worktree        INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The mode that the session had before its present one.
ALTER TABLE sessions ADD COLUMN former_mode TEXT;

-- Whether the session's last process neither asked nor was sandboxed.
ALTER TABLE sessions ADD COLUMN ran_unchecked INTEGER NOT NULL DEFAULT 0;

-- In 0.1.0 a session with no mode always asked. From now on it would follow the agent's settings, which can be more
-- lenient, so the sessions that were hosted then are given the mode that asks.
UPDATE sessions SET permission_mode = CASE agent WHEN 'claude' THEN 'default' WHEN 'codex' THEN 'on-request' END
WHERE permission_mode IS NULL AND (is_new OR id IN (SELECT session_id FROM hosted));
