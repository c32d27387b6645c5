-- The evaluations of an imported plan, less those that an earlier import has brought.
INSERT INTO stored_data.evaluations BY NAME
SELECT run_id, step, seconds, mean_return, win_rate, capped FROM read_parquet($file, hive_partitioning = false)
WHERE run_id NOT IN (SELECT run_id FROM stored_data.records)
