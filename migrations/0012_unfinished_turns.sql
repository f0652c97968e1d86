-- Whether the session's latest turn began and did not run to its end, so that it can be continued.
ALTER TABLE sessions ADD COLUMN has_unfinished_turn INTEGER NOT NULL DEFAULT 0;
