-- What the user chose for the latest new session in each folder. Null stands for the agent's own settings.
CREATE TABLE project_choices (
    folder          TEXT PRIMARY KEY,
    agent           TEXT NOT NULL,
    model           TEXT,
    effort          TEXT,
    permission_mode TEXT,
    worktree        INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
