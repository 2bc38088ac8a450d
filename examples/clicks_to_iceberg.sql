-- A click stream into a lakehouse. `./dev demo` makes clicks.json, and runs this beside it.

CREATE CATALOG lake WITH ('type' = 'iceberg', 'warehouse' = 'warehouse');
CREATE DATABASE IF NOT EXISTS lake.web;

CREATE TABLE IF NOT EXISTS lake.web.clicks (
  click_id BIGINT,
  user_id BIGINT,
  page STRING,
  country STRING,
  ts TIMESTAMP(3)
) PARTITIONED BY (days(ts), bucket(4, user_id));

CREATE TABLE IF NOT EXISTS lake.web.clicks_by_minute (
  minute_start TIMESTAMP(3),
  page STRING,
  clicks BIGINT,
  visitors BIGINT
) PARTITIONED BY (days(minute_start));

CREATE TEMPORARY TABLE raw_clicks (
  click_id BIGINT,
  user_id BIGINT,
  url STRING,
  client ROW<country STRING, agent STRING>,
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '10' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'clicks.json', 'format' = 'json');

CREATE TEMPORARY VIEW clean_clicks AS
SELECT click_id,
       user_id,
       LOWER(PARSE_URL(url, 'PATH')) AS page,
       COALESCE(UPPER(client.country), 'unknown') AS country,
       ts
FROM raw_clicks
WHERE user_id IS NOT NULL AND client.agent NOT LIKE '%bot%';

-- One job reads the stream once, and commits to both tables at each checkpoint.
EXECUTE STATEMENT SET BEGIN
  INSERT INTO lake.web.clicks SELECT * FROM clean_clicks;

  INSERT INTO lake.web.clicks_by_minute
  SELECT window_start, page, COUNT(*), COUNT(DISTINCT user_id)
  FROM TUMBLE(TABLE clean_clicks, DESCRIPTOR(ts), INTERVAL '1' MINUTE)
  GROUP BY window_start, window_end, page;
END;

SET 'execution.runtime-mode' = 'batch';
SELECT * FROM lake.web.clicks_by_minute ORDER BY minute_start DESC, clicks DESC LIMIT 8;
