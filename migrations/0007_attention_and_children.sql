-- Why the session needs the user, since when, and the message that goes with an error.
ALTER TABLE sessions ADD COLUMN attention TEXT;
ALTER TABLE sessions ADD COLUMN attention_at INTEGER;
ALTER TABLE sessions ADD COLUMN error TEXT;
-- A `smoor_core::Message` in JSON, kept until the agent has written its transcript.
ALTER TABLE sessions ADD COLUMN first_message TEXT;
-- A JSON array of the models without a price that the user allows despite a budget.
ALTER TABLE sessions ADD COLUMN allowed_unpriced TEXT NOT NULL DEFAULT '[]';

-- A row now stays for as long as a process that detached from the agent runs.
ALTER TABLE children ADD COLUMN session_id TEXT;
-- A JSON array of the pids and start times of the processes that end with the agent.
ALTER TABLE children ADD COLUMN attached TEXT NOT NULL DEFAULT '[]';
