-- When a turn of the session last ran to its end, which shows that an interrupted turn was finished elsewhere.
ALTER TABLE facts ADD COLUMN answered_at INTEGER;
