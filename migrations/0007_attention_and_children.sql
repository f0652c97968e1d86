-- Why the session needs the user, since when, and the message that goes with an error.
ALTER TABLE sessions ADD COLUMN attention TEXT;
ALTER TABLE sessions ADD COLUMN attention_at INTEGER;
ALTER TABLE sessions ADD COLUMN error TEXT;
-- The session's first message as JSON, kept until the agent has written its transcript.
ALTER TABLE sessions ADD COLUMN first_message TEXT;
-- A JSON array of the models without a price that the user allows despite a budget.
ALTER TABLE sessions ADD COLUMN allowed_unpriced TEXT NOT NULL DEFAULT '[]';

-- A row outlives its agent for as long as any process that detached from the agent runs, so it
-- names the session that those processes belong to.
ALTER TABLE children ADD COLUMN session_id TEXT;
-- A JSON array of the pids and start times of the processes that end with the agent.
ALTER TABLE children ADD COLUMN attached TEXT NOT NULL DEFAULT '[]';
