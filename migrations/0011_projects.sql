-- The repository that each session's folder was last found in, as the path of its main checkout.
-- A row outlives its folder, so that the sessions of a deleted worktree stay in their project.
CREATE TABLE folder_repositories (
    folder     TEXT PRIMARY KEY,
    repository TEXT NOT NULL
) STRICT, WITHOUT ROWID;
