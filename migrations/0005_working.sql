ALTER TABLE sessions ADD COLUMN effort TEXT;
ALTER TABLE sessions ADD COLUMN payer TEXT;

-- What the user has written and not sent, by session, or under 'new' for one that has not begun.
CREATE TABLE drafts (
    key  TEXT PRIMARY KEY,
    text TEXT NOT NULL
) STRICT;

-- Apart from the text, which is written at every key.
CREATE TABLE draft_images (
    key    TEXT PRIMARY KEY,
    -- A JSON array of data: URLs.
    images TEXT NOT NULL
) STRICT;

-- What an agent last offered in a folder. The latest row has the highest rowid.
CREATE TABLE catalogs (
    agent   TEXT NOT NULL,
    folder  TEXT NOT NULL,
    -- A `smoor_core::catalog::Catalog` in JSON.
    catalog TEXT NOT NULL,
    UNIQUE (agent, folder)
) STRICT;
