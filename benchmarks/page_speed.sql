-- Turns the results of report_scale.sql into a sweep of twenty variants with 80-character labels, and logs two metrics.
UPDATE stored_data.planned_runs SET
    plugin = 'ppo',
    params = json_object(
        'learning_rate', {'start': [0.0001, 0.0003, 0.001, 0.003, 0.01][variant // 4 + 1], 'end': 0},
        'entropy_coefficient', [0.001, 0.005][variant % 4 // 2 + 1], 'gamma', [0.995, 0.999][variant % 2 + 1], 'epochs', 10
    )
FROM (SELECT run_id AS id, split_part(algorithm, '-', 2)::INTEGER AS variant FROM stored_data.planned_runs)
WHERE run_id = id;

UPDATE stored_data.planned_runs SET algorithm = format(
    'ppo[learning_rate={},entropy_coefficient={},gamma={}]',
    params -> 'learning_rate', params -> 'entropy_coefficient', params -> 'gamma'
);

INSERT INTO stored_data.metrics BY NAME
SELECT run_id, step, name, exp(-step / pace) + 0.05 * noise(run_id, step) + 0.05 AS value
FROM made, range(2000, 100001, 2000) AS _(step), unnest(['entropy', 'value_loss']) AS __(name);
