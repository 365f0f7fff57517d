-- Times are Unix milliseconds.

-- One row for every task there has ever been. body is the task's JSON, and
-- the other columns are copied from it. After 30 days only id, sequence and
-- ending are left.
CREATE TABLE tasks (
  id         TEXT PRIMARY KEY,
  sequence   INTEGER NOT NULL,
  thread     TEXT NOT NULL,
  role       TEXT NOT NULL,
  due        INTEGER, -- 0 when ready, a time when parked, NULL when finished
  awaits     TEXT NOT NULL,
  question   TEXT NOT NULL,
  phase      TEXT NOT NULL,
  ending     TEXT NOT NULL,
  iterations INTEGER NOT NULL,
  sender     TEXT NOT NULL,
  subject    TEXT NOT NULL,
  created    INTEGER NOT NULL,
  updated    INTEGER NOT NULL,
  body       TEXT
);
CREATE INDEX tasks_due ON tasks (due) WHERE due IS NOT NULL;
CREATE INDEX tasks_thread ON tasks (thread) WHERE body IS NOT NULL;
CREATE INDEX tasks_escalated ON tasks (role, updated) WHERE ending = 'escalated';

-- One row for every visit to a phase. Success has to be earned: a visit that
-- nothing closed reads fail once its task is over.
CREATE VIEW trace AS
SELECT tasks.id AS task, tasks.role, tasks.ending, tasks.updated, visit.key AS visit, visit.value ->> 'phase' AS phase,
       iif(visit.value ->> 'status' = 'running' AND tasks.due IS NULL, 'fail', visit.value ->> 'status') AS status
FROM tasks, json_each(tasks.body, '$.visits') AS visit;

-- One row for every model call. Until it is settled, cost is its worst case.
CREATE TABLE calls (
  id        INTEGER PRIMARY KEY,
  task      TEXT NOT NULL,
  day       TEXT NOT NULL,
  guest     INTEGER NOT NULL,
  tier      TEXT NOT NULL,
  cost      REAL NOT NULL,
  body      TEXT NOT NULL
);
CREATE INDEX calls_task ON calls (task);
CREATE INDEX calls_day ON calls (day, tier, guest, cost);

-- Bytes that a task refers to by name: prompt messages, images, frozen
-- attachments and outgoing mail. Transient ones go when the task finishes,
-- and those named "mail …" also when it parks.
CREATE TABLE blobs (
  task      TEXT NOT NULL,
  name      TEXT NOT NULL,
  transient INTEGER NOT NULL,
  data      BLOB NOT NULL,
  PRIMARY KEY (task, name)
);

-- The text of requests, replies and answers, which makes up a thread.
CREATE TABLE letters (
  key        TEXT PRIMARY KEY,
  task       TEXT NOT NULL,
  thread     TEXT NOT NULL,
  message_id TEXT NOT NULL,
  body       TEXT NOT NULL
);
CREATE INDEX letters_thread ON letters (thread);
CREATE INDEX letters_message ON letters (message_id);

-- How far intake has come in each watched folder.
CREATE TABLE folders (name TEXT PRIMARY KEY, body TEXT NOT NULL) WITHOUT ROWID;

-- The places taken under each daily cap.
CREATE TABLE quotas (day TEXT, key TEXT, task TEXT, PRIMARY KEY (day, key, task)) WITHOUT ROWID;
