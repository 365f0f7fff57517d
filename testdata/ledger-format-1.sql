-- A ledger as format 1 wrote it, less its long blobs: one finished task, and one
-- that waits for a yes. Every later Envoy must open it, so it is never regenerated.
BEGIN TRANSACTION;
CREATE TABLE blobs (
  task      TEXT NOT NULL,
  name      TEXT NOT NULL,
  transient INTEGER NOT NULL,
  data      BLOB NOT NULL,
  PRIMARY KEY (task, name)
);
INSERT INTO "blobs" VALUES('af5f4260423c9e93','f9549c7362a13eaa',0,X'546865206F776E65722773206D61696C206D310A46726F6D3A20616461406578616D706C652E6F72670A446174653A2053617420323032372D30312D30322031393A32380A5375626A6563743A20506572750A0A5768617420697320697473206361706974616C3F');
INSERT INTO "blobs" VALUES('af5f4260423c9e93','588fd632cc9793db',0,X'3C64617461206F663D226F76657276696577223E0A466F6C646572733A20417263686976652C204472616674732C20494E424F582C2053656E742C2054726173680A3C2F646174613E');
INSERT INTO "blobs" VALUES('0f7b515aac814204','97a72acc78befea0',0,X'546865206F776E65722773206D61696C206D310A46726F6D3A20616461406578616D706C652E6F72670A446174653A2053617420323032372D30312D30322031393A32380A5375626A6563743A204772656574696E670A0A477265657420626F406578616D706C652E6E65742E');
INSERT INTO "blobs" VALUES('0f7b515aac814204','588fd632cc9793db',0,X'3C64617461206F663D226F76657276696577223E0A466F6C646572733A20417263686976652C204472616674732C20494E424F582C2053656E742C2054726173680A3C2F646174613E');
CREATE TABLE calls (
  id        INTEGER PRIMARY KEY,
  task      TEXT NOT NULL,
  day       TEXT NOT NULL,
  guest     INTEGER NOT NULL,
  tier      TEXT NOT NULL,
  cost      REAL NOT NULL,
  body      TEXT NOT NULL
);
INSERT INTO "calls" VALUES(1,'af5f4260423c9e93','2027-01-02',0,'mini',0.003642,'{"task":"af5f4260423c9e93","at":"2027-01-02T19:28:28.493436353Z","iteration":1,"visit":0,"phase":"triage","idle_count":0,"tier":"mini","model":"test-mini","schema":"base","prompt":["f724f43091297da8","f9549c7362a13eaa","588fd632cc9793db","d2ecce695628254a"],"cost_usd":0.003642,"tokens":{"input":1736,"cached":0,"cache_write":0,"output":17,"reasoning":0},"took_ns":784315,"response":"{\"send_emails\": [{\"body\": \"Lima.\"}], \"status\": \"complete\"}"}');
INSERT INTO "calls" VALUES(2,'0f7b515aac814204','2027-01-02',0,'mini',0.003724,'{"task":"0f7b515aac814204","at":"2027-01-02T19:28:28.515984374Z","iteration":1,"visit":0,"phase":"triage","idle_count":0,"tier":"mini","model":"test-mini","schema":"base","prompt":["f724f43091297da8","97a72acc78befea0","588fd632cc9793db","d2ecce695628254a"],"cost_usd":0.003724,"tokens":{"input":1737,"cached":0,"cache_write":0,"output":25,"reasoning":0},"took_ns":687251,"response":"{\"send_emails\": [{\"to\": [\"bo@example.net\"], \"body\": \"Hello.\"}], \"status\": \"complete\"}"}');
CREATE TABLE folders (name TEXT PRIMARY KEY, body TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "folders" VALUES('INBOX','{"validity":1,"cursor":2,"settled":"2","since":"2026-12-26T19:28:28.487673996Z","scanned":"2027-01-02T19:28:28.510113955Z"}');
CREATE TABLE letters (
  key        TEXT PRIMARY KEY,
  task       TEXT NOT NULL,
  thread     TEXT NOT NULL,
  message_id TEXT NOT NULL,
  body       TEXT NOT NULL
);
INSERT INTO "letters" VALUES('af5f4260423c9e93','af5f4260423c9e93','af5f4260423c9e93','mail-1@example.org','{"place":{"folder":"INBOX","validity":1,"uids":"1"},"letter":"af5f4260423c9e93","message_id":"mail-1@example.org","from":"ada@example.org","subject":"Peru","owner":true,"asks":true,"task":"af5f4260423c9e93","thread":"af5f4260423c9e93","sender":"ada@example.org","date":"2027-01-02T19:28:28Z","text":"What is its capital?"}');
INSERT INTO "letters" VALUES('64103c1b6ef61331','af5f4260423c9e93','af5f4260423c9e93','64103c1b6ef61331.envoy@example.org','{"place":{"folder":"Sent"},"letter":"64103c1b6ef61331","message_id":"64103c1b6ef61331.envoy@example.org","from":"envoy@example.org","subject":"Re: Peru","task":"af5f4260423c9e93","thread":"af5f4260423c9e93","sender":"you, Envoy","to":"ada@example.org","date":"2027-01-02T19:28:28.501365667Z","text":"Lima."}');
INSERT INTO "letters" VALUES('0f7b515aac814204','0f7b515aac814204','0f7b515aac814204','mail-2@example.org','{"place":{"folder":"INBOX","validity":1,"uids":"2"},"letter":"0f7b515aac814204","message_id":"mail-2@example.org","from":"ada@example.org","subject":"Greeting","owner":true,"asks":true,"task":"0f7b515aac814204","thread":"0f7b515aac814204","sender":"ada@example.org","date":"2027-01-02T19:28:28Z","text":"Greet bo@example.net."}');
CREATE TABLE quotas (day TEXT, key TEXT, task TEXT, PRIMARY KEY (day, key, task)) WITHOUT ROWID;
INSERT INTO "quotas" VALUES('2027-01-02','thread 0f7b515aac814204','0f7b515aac814204');
INSERT INTO "quotas" VALUES('2027-01-02','thread af5f4260423c9e93','af5f4260423c9e93');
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
INSERT INTO "tasks" VALUES('af5f4260423c9e93',0,'af5f4260423c9e93','owner',NULL,'','','triage','complete',1,'ada@example.org','Peru',1798918108491,1798918108503,'{"version":1,"task_id":"af5f4260423c9e93","sequence":0,"role":"owner","thread":"af5f4260423c9e93","created":"2027-01-02T19:28:28.491735571Z","request":{"from":"ada@example.org","subject":"Peru","folder":"INBOX","proven":true},"current_phase":"triage","idle_count":0,"total_iterations":1,"working_note":"","bundle_key":"","material":[{"kind":"mail","name":"m1","digest":"f9549c7362a13eaa","tokens":35},{"kind":"overview","digest":"588fd632cc9793db","tokens":25}],"failed_fetches":[],"mails":[{"place":{"folder":"INBOX","validity":1,"uids":"1"},"letter":"af5f4260423c9e93","message_id":"mail-1@example.org","from":"ada@example.org","subject":"Peru","owner":true,"asks":true}],"seen":{"9a7fa0c1ba4231ea":1},"todo":[],"facts":[{"at":"2027-01-02T19:28:28.501420876Z","iteration":1,"act":"mail_sent","result":"done","target":"ada@example.org","also":["ada@example.org"],"count":1,"mail":"64103c1b6ef61331","digest":"687f396f9fcaf6f0","receipt":true,"closing":true}],"visits":[{"phase":"triage","status":"success","worked":8285975}],"serial":1,"unsaved":true,"ending":"complete"}');
INSERT INTO "tasks" VALUES('0f7b515aac814204',1,'0f7b515aac814204','owner',1799522908518,'approval','509bc3a2461bb0d5','triage','',1,'ada@example.org','Greeting',1798918108513,1798918108523,'{"version":1,"task_id":"0f7b515aac814204","sequence":1,"role":"owner","thread":"0f7b515aac814204","created":"2027-01-02T19:28:28.513362749Z","request":{"from":"ada@example.org","subject":"Greeting","folder":"INBOX","proven":true},"current_phase":"triage","idle_count":0,"total_iterations":1,"working_note":"","bundle_key":"","material":[{"kind":"mail","name":"m1","digest":"97a72acc78befea0","tokens":37},{"kind":"overview","digest":"588fd632cc9793db","tokens":25}],"failed_fetches":[],"mails":[{"place":{"folder":"INBOX","validity":1,"uids":"2"},"letter":"0f7b515aac814204","message_id":"mail-2@example.org","from":"ada@example.org","subject":"Greeting","owner":true,"asks":true}],"seen":{"6449ca9efd353f5a":1,"9a7fa0c1ba4231ea":1},"todo":[{"Await":{"for":"approval","until":"2027-01-09T19:28:28.517687735Z","question":"509bc3a2461bb0d5"}},{"Send":{"mail":{"id":"b0b5413525a50042","to":["bo@example.net"],"body":"Hello."}}},{"Conclude":{}},{"Route":{"status":"complete"}}],"facts":[{"at":"2027-01-02T19:28:28.519249256Z","iteration":1,"act":"asked","result":"done","target":"ada@example.org","also":["ada@example.org"],"mail":"509bc3a2461bb0d5","digest":"99dd841d51c1982a","receipt":true}],"visits":[{"phase":"triage","status":"running","worked":4917090}],"serial":3,"continuation":{"folder":"Envoy/Waiting","validity":6,"uids":"1"}}');
CREATE INDEX tasks_due ON tasks (due) WHERE due IS NOT NULL;
CREATE INDEX tasks_thread ON tasks (thread) WHERE body IS NOT NULL;
CREATE INDEX tasks_escalated ON tasks (role, updated) WHERE ending = 'escalated';
CREATE VIEW trace AS
SELECT tasks.id AS task, tasks.role, tasks.ending, tasks.updated, visit.key AS visit, visit.value ->> 'phase' AS phase,
       iif(visit.value ->> 'status' = 'running' AND tasks.due IS NULL, 'fail', visit.value ->> 'status') AS status
FROM tasks, json_each(tasks.body, '$.visits') AS visit;
CREATE INDEX calls_task ON calls (task);
CREATE INDEX calls_day ON calls (day, tier, guest, cost);
CREATE INDEX letters_thread ON letters (thread);
CREATE INDEX letters_message ON letters (message_id);
COMMIT;
PRAGMA user_version = 1;
