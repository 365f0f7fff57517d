-- How many runs in a row have stopped at the task's next step. Any progress sets it back to 0.
ALTER TABLE tasks ADD COLUMN stops INTEGER NOT NULL DEFAULT 0;
