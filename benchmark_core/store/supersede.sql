-- Make room for new attempts at these runs. The earlier attempts' records stay on disk.
UPDATE stored_data.records SET replaced = true WHERE run_id IN (SELECT unnest(getvariable('retried')));
DELETE FROM stored_data.episodes WHERE run_id IN (SELECT unnest(getvariable('retried')));
DELETE FROM stored_data.evaluations WHERE run_id IN (SELECT unnest(getvariable('retried')));
DELETE FROM stored_data.metrics WHERE run_id IN (SELECT unnest(getvariable('retried')));
