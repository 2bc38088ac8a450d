-- The second job: the changes of that table, into live totals.

CREATE CATALOG lake WITH ('type' = 'iceberg', 'warehouse' = 'warehouse');

CREATE TABLE IF NOT EXISTS lake.shop.totals (
  status STRING PRIMARY KEY NOT ENFORCED,
  orders BIGINT,
  cents BIGINT
);

SET 'execution.checkpointing.interval' = '200 ms';
INSERT INTO lake.shop.totals
SELECT status, COUNT(*), SUM(cents)
FROM lake.shop.orders /*+ OPTIONS(
  'streaming' = 'true', 'changelog' = 'true', 'monitor-interval' = '100 ms', 'reader-id' = 'totals'
) */
GROUP BY status;
