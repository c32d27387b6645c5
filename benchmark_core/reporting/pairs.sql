-- The pairs of a plan, in its order, each with what its environment is, in training and in the test $test.
SELECT DISTINCT ON (algorithm, environment)
    algorithm, environment, environment_plugin,
    json_object(
        'params', environment_params, 'wrappers', r.settings -> '$.wrappers',
        'test', t.settings -> ['$.environment_params', '$.wrappers']
    ),
    to_json(r.settings -> ['$.train_wrappers', '$.evaluation.episodes', '$.evaluation.deterministic']),
    threshold, r.reference_low, r.reference_high
FROM stored_data.planned_runs AS r
LEFT JOIN (FROM stored_data.planned_tests WHERE test = $test) AS t USING (plan, run_id)
WHERE plan = $plan
ORDER BY position;
