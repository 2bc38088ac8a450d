-- Kafka into a lakehouse, exactly once. `./dev service kafka` starts a broker that has this topic.
-- Stop the job or kill it: the same command resumes.

CREATE CATALOG lake WITH ('type' = 'iceberg', 'warehouse' = 'warehouse');
CREATE DATABASE IF NOT EXISTS lake.web;

CREATE TABLE IF NOT EXISTS lake.web.kafka_clicks (
  user_id BIGINT,
  page STRING,
  clicked_at TIMESTAMP(3),
  kafka_partition INT,
  kafka_offset BIGINT
) PARTITIONED BY (days(clicked_at));

-- Messages that can't be read go here, and the job goes on.
CREATE TABLE IF NOT EXISTS lake.web.bad_clicks (
  error_time TIMESTAMP_LTZ(6),
  record_position STRING,
  reason STRING,
  raw_value BYTES
);

CREATE TEMPORARY TABLE clicks (
  user_id BIGINT,
  page STRING,
  clicked_at TIMESTAMP(3),
  `partition` INT METADATA VIRTUAL,
  `offset` BIGINT METADATA VIRTUAL
) WITH (
  'connector' = 'kafka',
  'topic' = 'clicks',
  'properties.bootstrap.servers' = '127.0.0.1:9092',
  'properties.group.id' = 'clicks-to-iceberg',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'json',
  'error-handling.mode' = 'log',
  'error-handling.log.target' = 'lake.web.bad_clicks'
);

SET 'execution.checkpointing.interval' = '5 s';
INSERT INTO lake.web.kafka_clicks SELECT * FROM clicks;
