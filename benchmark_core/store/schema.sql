-- The tables in stored_data mirror the results folder. Users query the views below them.
CREATE SCHEMA stored_data;

CREATE TABLE stored_data.format (version INTEGER);

CREATE TABLE stored_data.plans (
    plan VARCHAR, suite VARCHAR, baseline VARCHAR, suite_text VARCHAR, planned_at TIMESTAMP, is_tuning BOOLEAN
);

CREATE TABLE stored_data.planned_runs (
    plan VARCHAR, position INTEGER, run_id VARCHAR, algorithm VARCHAR, environment VARCHAR, observation VARCHAR,
    seed BIGINT, budget BIGINT, params JSON, environment_params JSON, settings JSON, plugin VARCHAR,
    environment_plugin VARCHAR, fingerprint VARCHAR, stale BOOLEAN, threshold DOUBLE, reference_low DOUBLE,
    reference_high DOUBLE, tuning VARCHAR, trial INTEGER
);

CREATE TABLE stored_data.records (
    record VARCHAR, run_id VARCHAR, status VARCHAR, steps BIGINT, final_return DOUBLE, final_win_rate DOUBLE,
    has_wins BOOLEAN, train_seconds DOUBLE, eval_seconds DOUBLE, finished_at TIMESTAMP, device VARCHAR,
    group_seeds BIGINT[], provenance JSON, error VARCHAR, replaced BOOLEAN
);

CREATE TABLE stored_data.episodes (
    run_id VARCHAR, step BIGINT, episode_return DOUBLE, length BIGINT, won BOOLEAN, truncated BOOLEAN
);

CREATE TABLE stored_data.evaluations (
    run_id VARCHAR, step BIGINT, seconds DOUBLE, mean_return DOUBLE, win_rate DOUBLE, returns DOUBLE[], capped INTEGER
);

CREATE TABLE stored_data.metrics (run_id VARCHAR, step BIGINT, name VARCHAR, value DOUBLE);

CREATE VIEW stored_data.current_plans AS
SELECT * FROM stored_data.plans WHERE NOT is_tuning QUALIFY plan = max(plan) OVER (PARTITION BY suite);

-- Every run under its latest labels. An environment may mention a win only when there is one, so a run that never won
-- has a win rate of 0, not NULL, if any run on its environment reported a win.
CREATE VIEW stored_data.labelled_runs AS
WITH latest AS (
    SELECT * FROM stored_data.planned_runs JOIN stored_data.plans USING (plan)
    QUALIFY plan = max(plan) OVER (PARTITION BY run_id)
)
SELECT
    latest.*,
    r.* EXCLUDE (run_id, has_wins, replaced),
    plan IN (SELECT plan FROM stored_data.current_plans) AS is_current,
    coalesce(bool_or(has_wins) OVER (PARTITION BY plan, environment), false) AS has_wins
FROM latest LEFT JOIN stored_data.records AS r ON r.run_id = latest.run_id AND NOT r.replaced;

CREATE VIEW suites AS
SELECT suite, baseline, suite_text, planned_at FROM stored_data.current_plans ORDER BY suite;

CREATE VIEW all_runs AS
WITH reached AS (
    SELECT run_id, min(step) AS steps_to_threshold
    FROM stored_data.evaluations JOIN stored_data.labelled_runs USING (run_id)
    WHERE status = 'completed' AND isfinite(mean_return) AND mean_return >= threshold
    GROUP BY run_id
)
SELECT
    run_id, suite, algorithm, environment, observation, seed, coalesce(status, 'pending') AS status, budget, steps,
    final_return, CASE WHEN has_wins THEN final_win_rate END AS final_win_rate, steps_to_threshold, train_seconds,
    eval_seconds, finished_at, device, params, environment_params, plugin, fingerprint, threshold, reference_low,
    reference_high, provenance, error, environment_plugin, settings, group_seeds, stale, record, position, tuning,
    is_current
FROM stored_data.labelled_runs LEFT JOIN reached USING (run_id)
WHERE is_current OR (status IS NOT NULL AND NOT is_tuning)
ORDER BY suite, plan, position;

CREATE VIEW runs AS
SELECT * EXCLUDE (is_current) FROM all_runs WHERE is_current ORDER BY suite, position;

CREATE VIEW episodes AS
SELECT
    run_id, suite, algorithm, environment, seed, step, episode_return, length,
    CASE WHEN has_wins THEN won END AS won, truncated
FROM stored_data.episodes JOIN stored_data.labelled_runs USING (run_id)
WHERE is_current;

CREATE VIEW evaluations AS
SELECT
    run_id, suite, algorithm, environment, seed, step, seconds, mean_return,
    CASE WHEN has_wins THEN win_rate END AS win_rate, returns, capped
FROM stored_data.evaluations JOIN stored_data.labelled_runs USING (run_id)
WHERE is_current;

CREATE VIEW metrics AS
SELECT run_id, suite, algorithm, environment, seed, step, name, value
FROM stored_data.metrics JOIN stored_data.labelled_runs USING (run_id)
WHERE is_current;

CREATE VIEW trials AS
SELECT
    run_id, suite, algorithm, environment, trial, seed, coalesce(status, 'pending') AS status, budget, steps,
    final_return, train_seconds, params, error, planned_at
FROM stored_data.labelled_runs
WHERE is_tuning
ORDER BY suite, algorithm, environment, trial, seed, plan;

-- The lists are sorted so that sums come out the same, to the last bit, on every query.
CREATE VIEW summary AS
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
    any_value(budget) AS budget
FROM runs
GROUP BY suite, algorithm, environment
ORDER BY suite, min(position);
