-- The first job: a database's changes, as Debezium writes them, into an upsert table.

CREATE CATALOG lake WITH ('type' = 'iceberg', 'warehouse' = 'warehouse');
CREATE DATABASE IF NOT EXISTS lake.shop;

CREATE TABLE IF NOT EXISTS lake.shop.orders (
  id BIGINT PRIMARY KEY NOT ENFORCED,
  status STRING,
  cents BIGINT
) WITH ('write.upsert.enabled' = 'true');

CREATE TEMPORARY TABLE order_changes (
  id BIGINT PRIMARY KEY NOT ENFORCED,
  status STRING,
  cents BIGINT
) WITH (
  'connector' = 'filesystem',
  'path' = 'changes',
  'format' = 'debezium-json',
  'source.monitor-interval' = '50 ms'
);

SET 'execution.checkpointing.interval' = '200 ms';
INSERT INTO lake.shop.orders SELECT * FROM order_changes;
