-- Each proof looks up the files of its session. Without this index, that reads the whole table.
CREATE INDEX bookmarks_by_session ON bookmarks (session_id);
