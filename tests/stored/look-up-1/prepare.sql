CREATE CATALOG lake WITH ('type' = 'iceberg', 'warehouse' = 'lake');
CREATE TABLE lake.`default`.names (k INT, name STRING);
INSERT INTO lake.`default`.names VALUES (0, 'none'), (1, 'one'), (2, 'two');
