-- How many turns the transcript had, and which edition of its agent's format it was in.
ALTER TABLE fingerprints ADD COLUMN turns INTEGER;
ALTER TABLE fingerprints ADD COLUMN edition INTEGER;

-- It has replied since `model` was chosen, so its transcript names the model in full.
ALTER TABLE sessions ADD COLUMN has_used_model INTEGER NOT NULL DEFAULT 0;
