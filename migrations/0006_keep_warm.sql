-- A session's own, as they are typed. Null stands for what the settings say.
ALTER TABLE sessions ADD COLUMN warm_mode TEXT;
ALTER TABLE sessions ADD COLUMN budget TEXT;
-- When its prefix last changed, unless it has had a request since.
ALTER TABLE sessions ADD COLUMN spoiled_at INTEGER;

-- The ping ledger. An estimate is here before its ping is sent, and is then replaced.
CREATE TABLE pings (
    key     INTEGER PRIMARY KEY,
    -- A `smoor_core::warm::Booking` in JSON.
    booking TEXT NOT NULL
) STRICT;
