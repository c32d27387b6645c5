-- The names of the plans and jobs that have been loaded.
SELECT plan FROM stored_data.plans
UNION
SELECT split_part(record, '/', 2) FROM stored_data.records
