-- What users query. They hold no data, so an upgrade makes them anew.
CREATE OR REPLACE VIEW suites AS
SELECT suite, baseline, suite_text, planned_at, scores IS NOT NULL AS imported
FROM stored_data.current_plans ORDER BY suite;

CREATE OR REPLACE VIEW versions AS
SELECT suite, back, suite_text, planned_at FROM stored_data.version_plans ORDER BY suite, back;

CREATE OR REPLACE VIEW all_runs AS
WITH reached AS (
    SELECT r.run_id, min(step) AS steps_to_threshold
    FROM stored_data.evaluations AS e JOIN stored_data.labelled_runs AS r ON e.run_id = r.training_id
    WHERE status = 'completed' AND isfinite(mean_return) AND mean_return >= threshold
    GROUP BY r.run_id
)
SELECT
    run_id, suite, algorithm, environment, observation, seed, coalesce(status, 'pending') AS status, budget, steps,
    final_return, CASE WHEN has_wins THEN final_win_rate END AS final_win_rate, steps_to_threshold, train_seconds,
    eval_seconds, finished_at, device, params, environment_params, plugin, fingerprint, threshold, reference_low,
    reference_high, provenance, error, environment_plugin, settings, group_seeds, stale, record, position, tuning,
    training_id, resumes, dropped_episodes, imported, is_current
FROM stored_data.labelled_runs LEFT JOIN reached USING (run_id)
WHERE is_current OR (status IS NOT NULL AND NOT is_tuning)
ORDER BY suite, plan, position;

CREATE OR REPLACE VIEW runs AS
SELECT * EXCLUDE (is_current) FROM all_runs WHERE is_current ORDER BY suite, position;

CREATE OR REPLACE VIEW episodes AS
SELECT
    r.run_id, suite, algorithm, environment, seed, step, episode_return, length,
    CASE WHEN has_wins THEN won END AS won, truncated
FROM stored_data.episodes AS e JOIN stored_data.labelled_runs AS r ON e.run_id = r.training_id
WHERE is_current;

CREATE OR REPLACE VIEW stored_data.labelled_evaluations AS
SELECT
    r.run_id, suite, algorithm, environment, seed, step, seconds, mean_return,
    CASE WHEN has_wins THEN win_rate END AS win_rate, returns, capped, imported, is_current
FROM stored_data.evaluations AS e JOIN stored_data.labelled_runs AS r ON e.run_id = r.training_id;

CREATE OR REPLACE VIEW all_evaluations AS
SELECT * EXCLUDE (is_current) FROM stored_data.labelled_evaluations;

CREATE OR REPLACE VIEW evaluations AS
SELECT * EXCLUDE (is_current) FROM stored_data.labelled_evaluations WHERE is_current;

CREATE OR REPLACE VIEW metrics AS
SELECT r.run_id, suite, algorithm, environment, seed, step, name, value
FROM stored_data.metrics AS m JOIN stored_data.labelled_runs AS r ON m.run_id = r.training_id
WHERE is_current;

-- A test counts only if it is later than the record of its training, which may have been made again since.
CREATE OR REPLACE VIEW tests AS
SELECT
    r.run_id, suite, algorithm, environment, seed, test, mean_return,
    CASE WHEN r.has_wins OR bool_or(t.has_wins) OVER (PARTITION BY r.plan, environment, test) THEN win_rate END
        AS win_rate,
    returns, capped, CASE WHEN r.status = 'failed' THEN 'failed' ELSE coalesce(t.status, 'pending') END AS status,
    coalesce(r.error, t.error) AS error, p.settings, p.reference_low, p.reference_high, t.record
FROM stored_data.labelled_runs AS r
JOIN stored_data.planned_tests AS p USING (plan, run_id)
LEFT JOIN stored_data.records AS t ON t.run_id = test_id AND NOT t.replaced AND t.record > r.record
LEFT JOIN stored_data.evaluations AS e ON e.run_id = t.run_id AND t.status = 'completed' AND step > 0
WHERE is_current
ORDER BY suite, test, position;

CREATE OR REPLACE VIEW trials AS
SELECT
    run_id, suite, algorithm, environment, trial, seed, coalesce(status, 'pending') AS status, budget, steps,
    final_return, train_seconds, params, error, planned_at,
    (
        SELECT map_from_entries(list((key, value::DOUBLE) ORDER BY key)) FROM json_each(params)
        WHERE type IN ('DOUBLE', 'BIGINT', 'UBIGINT')
    ) AS numbers,
    training_id
FROM stored_data.labelled_runs
WHERE is_tuning
ORDER BY suite, algorithm, environment, trial, seed, plan;

-- The lists are sorted so that sums come out the same, to the last bit, on every query.
CREATE OR REPLACE VIEW summary AS
SELECT
    suite, algorithm, environment,
    count(*) AS n_planned,
    count(*) FILTER (status = 'completed') AS n_completed,
    CASE WHEN any_value(threshold) IS NOT NULL THEN count(steps_to_threshold) END AS n_reached,
    CASE WHEN bool_and(status != 'failed') THEN avg(final_return ORDER BY seed) END AS mean_return,
    CASE WHEN bool_and(status != 'failed') THEN stddev_samp(final_return ORDER BY seed) END AS std_return,
    CASE WHEN bool_and(status != 'failed') THEN avg(final_win_rate ORDER BY seed) END AS mean_win_rate,
    CASE WHEN bool_and(status != 'failed') THEN avg(train_seconds ORDER BY seed) END AS mean_train_seconds,
    count(*) FILTER (status = 'failed') AS n_failed,
    count(*) FILTER (status = 'pending') AS n_pending,
    any_value(observation) AS observation,
    any_value(budget) AS budget,
    any_value(imported) AS imported
FROM runs
GROUP BY suite, algorithm, environment
ORDER BY suite, min(position);
