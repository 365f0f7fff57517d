-- One row for each mail that rules have seen, so that they see it once. body is
-- NULL if none matched. filed is 0 until the mailbox has been changed as body says.
CREATE TABLE rulings (mail TEXT PRIMARY KEY, at INTEGER NOT NULL, filed INTEGER NOT NULL, body TEXT);
CREATE INDEX rulings_unfiled ON rulings (at) WHERE NOT filed;

-- Mail that the owner is to hear of. channel says in which notice, and is empty once they have.
CREATE TABLE mentions (id TEXT PRIMARY KEY, at INTEGER NOT NULL, channel TEXT NOT NULL, body TEXT NOT NULL);
CREATE INDEX mentions_due ON mentions (channel) WHERE channel != '';

-- The digest used to be read from the tasks. Those that came after the last one are still owed.
INSERT INTO mentions
SELECT id, updated, 'digest', json_object('from', sender, 'subject', subject, 'remark', 'it needs you')
FROM tasks WHERE ending = 'escalated' AND role = 'guest' AND updated >
  (SELECT coalesce(max(created), 0) FROM tasks WHERE role = 'notice' AND subject LIKE '% for you to see');
DROP INDEX tasks_escalated;
