-- /proc/self/cwd makes the paths the same in every checkout.
SET 'execution.runtime-mode' = 'streaming';
SET 'table.local-time-zone' = 'UTC';
SET 'table.exec.source.cdc-events-duplicate' = 'true';
SET 'table.exec.sink.upsert-materialize' = 'force';

CREATE TABLE events (
  id BIGINT, k BIGINT, v BIGINT, ts TIMESTAMP(3), tags ARRAY<BIGINT>, arrival AS PROCTIME(),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH ('connector' = 'filesystem', 'path' = '/proc/self/cwd/events', 'format' = 'json', 'source.monitor-interval' = '100 ms');
CREATE TABLE changes (k BIGINT PRIMARY KEY NOT ENFORCED, v BIGINT)
WITH ('connector' = 'filesystem', 'path' = '/proc/self/cwd/changes', 'format' = 'debezium-json', 'source.monitor-interval' = '100 ms');
CREATE VIEW few AS SELECT * FROM events WHERE MOD(id, 25) = 24;
CREATE VIEW newest AS SELECT k, v, ts FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts DESC) AS n FROM events) WHERE n = 1;

CREATE TABLE keyed (a BIGINT PRIMARY KEY NOT ENFORCED, b BIGINT)
WITH ('connector' = 'print', 'print-identifier' = 'keyed');
CREATE TABLE plain (a BIGINT, b BIGINT) WITH ('connector' = 'print', 'print-identifier' = 'plain');
CREATE TABLE grouped (a BIGINT, b BIGINT) WITH ('connector' = 'print', 'print-identifier' = 'grouped');
CREATE TABLE hopping (a BIGINT, b BIGINT) WITH ('connector' = 'print', 'print-identifier' = 'hopping');
CREATE TABLE sessions (a BIGINT, b BIGINT) WITH ('connector' = 'print', 'print-identifier' = 'sessions');
CREATE TABLE ranked (a BIGINT, b BIGINT) WITH ('connector' = 'print', 'print-identifier' = 'ranked');
CREATE TABLE summed (a BIGINT, b BIGINT) WITH ('connector' = 'print', 'print-identifier' = 'summed');
CREATE TABLE joined (a BIGINT, b BIGINT) WITH ('connector' = 'print', 'print-identifier' = 'joined');
CREATE TABLE versions (a BIGINT, b BIGINT) WITH ('connector' = 'print', 'print-identifier' = 'versions');
CREATE TABLE latest (a BIGINT, b BIGINT) WITH ('connector' = 'print', 'print-identifier' = 'latest');
CREATE TABLE clocked (a BIGINT, b BIGINT) WITH ('connector' = 'print', 'print-identifier' = 'clocked');

COMPILE PLAN 'plan.json' FOR STATEMENT SET BEGIN
  INSERT INTO plain SELECT id, tag FROM few, UNNEST(tags) AS t(tag) UNION ALL SELECT 0, 0;
  INSERT INTO grouped SELECT k, COUNT(DISTINCT id) + MAX(v) FROM events GROUP BY ROLLUP (k);
  INSERT INTO keyed SELECT k, SUM(v) FROM events GROUP BY k;
  INSERT INTO hopping SELECT MINUTE(window_start), SUM(v)
    FROM HOP(TABLE events, DESCRIPTOR(ts), INTERVAL '1' MINUTE, INTERVAL '3' MINUTE)
    GROUP BY window_start, window_end;
  INSERT INTO sessions SELECT k, COUNT(*)
    FROM SESSION(TABLE events PARTITION BY k, DESCRIPTOR(ts), INTERVAL '1' MINUTE)
    GROUP BY k, window_start, window_end;
  INSERT INTO ranked SELECT id, n FROM (
    SELECT id, ROW_NUMBER() OVER (PARTITION BY k ORDER BY v DESC, id) AS n FROM events) WHERE n <= 2;
  INSERT INTO summed SELECT id, SUM(v) OVER (PARTITION BY k ORDER BY ts) FROM few;
  INSERT INTO joined SELECT a.id, b.id FROM few a LEFT JOIN few b ON a.id = b.id + 300;
  INSERT INTO latest SELECT * FROM changes;
  INSERT INTO versions SELECT f.id, n.v FROM few f JOIN newest FOR SYSTEM_TIME AS OF f.ts AS n ON f.v - 4 = n.k;
  INSERT INTO clocked SELECT id, 0 FROM TUMBLE(TABLE few, DESCRIPTOR(arrival), INTERVAL '0.1' SECOND)
    GROUP BY id, window_start, window_end;
END;
