CREATE TABLE names (k INT, name STRING) WITH (
  'connector' = 'iceberg', 'catalog-name' = 'lake', 'catalog-database' = 'default',
  'warehouse' = 'lake');
CREATE TABLE events (id INT, k INT, now AS PROCTIME()) WITH (
  'connector' = 'filesystem', 'path' = '/proc/self/cwd/events', 'format' = 'json',
  'source.monitor-interval' = '50 ms');
CREATE TABLE named (id INT, name STRING) WITH ('connector' = 'print', 'print-identifier' = 'named');

COMPILE PLAN 'plan.json' FOR
INSERT INTO named SELECT e.id, n.name
FROM events e LEFT JOIN names FOR SYSTEM_TIME AS OF e.now n ON e.k = n.k
WHERE e.id % 20 = 3;
