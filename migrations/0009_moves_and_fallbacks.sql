-- The folders that the session has worked in: a `smoor_core::session::FolderHistory` in JSON.
ALTER TABLE facts ADD COLUMN folder_history TEXT NOT NULL DEFAULT '[]';

-- Every transcript is read again from its start, to find moves between folders and the attempts of
-- models that declined. `furthest` stays, because it shows that a file was cut, and so does
-- `skipped_line`, which is all that marks the spend of a deleted file as a lower bound.
UPDATE bookmarks SET length = 0, changed = 0, consumed = 0, tail_hash = 0, memo = '';

-- The cached verdicts came from rules that refused some healthy sessions.
DELETE FROM verdicts;
