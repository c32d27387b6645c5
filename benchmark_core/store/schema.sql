-- The tables in stored_data mirror the results folder. Users query views.sql's views of them.
-- Running this again on a file of an earlier format adds what it lacks.
CREATE SCHEMA IF NOT EXISTS stored_data;

CREATE TABLE IF NOT EXISTS stored_data.format (version INTEGER);

CREATE TABLE IF NOT EXISTS stored_data.plans (
    plan VARCHAR, suite VARCHAR, baseline VARCHAR, suite_text VARCHAR, planned_at TIMESTAMP, is_tuning BOOLEAN
);

CREATE TABLE IF NOT EXISTS stored_data.planned_runs (
    plan VARCHAR, position INTEGER, run_id VARCHAR, algorithm VARCHAR, environment VARCHAR, observation VARCHAR,
    seed BIGINT, budget BIGINT, params JSON, environment_params JSON, settings JSON, plugin VARCHAR,
    environment_plugin VARCHAR, fingerprint VARCHAR, stale BOOLEAN, threshold DOUBLE, reference_low DOUBLE,
    reference_high DOUBLE, tuning VARCHAR, trial INTEGER
);

-- From here on, run_id is a record's own id: a planned run's training_id, or a planned test's test_id.
CREATE TABLE IF NOT EXISTS stored_data.records (
    record VARCHAR, run_id VARCHAR, status VARCHAR, steps BIGINT, final_return DOUBLE, final_win_rate DOUBLE,
    has_wins BOOLEAN, train_seconds DOUBLE, eval_seconds DOUBLE, finished_at TIMESTAMP, device VARCHAR,
    group_seeds BIGINT[], provenance JSON, error VARCHAR, replaced BOOLEAN
);

CREATE TABLE IF NOT EXISTS stored_data.episodes (
    run_id VARCHAR, step BIGINT, episode_return DOUBLE, length BIGINT, won BOOLEAN, truncated BOOLEAN
);

CREATE TABLE IF NOT EXISTS stored_data.evaluations (
    run_id VARCHAR, step BIGINT, seconds DOUBLE, mean_return DOUBLE, win_rate DOUBLE, returns DOUBLE[], capped INTEGER
);

CREATE TABLE IF NOT EXISTS stored_data.metrics (run_id VARCHAR, step BIGINT, name VARCHAR, value DOUBLE);

-- Since format 2.
CREATE TABLE IF NOT EXISTS stored_data.planned_tests (
    plan VARCHAR, run_id VARCHAR, test VARCHAR, test_id VARCHAR, settings JSON, reference_low DOUBLE,
    reference_high DOUBLE
);
ALTER TABLE stored_data.planned_runs ADD COLUMN IF NOT EXISTS training_id VARCHAR;
ALTER TABLE stored_data.records ADD COLUMN IF NOT EXISTS resumes INTEGER DEFAULT 0;
ALTER TABLE stored_data.records ADD COLUMN IF NOT EXISTS dropped_episodes INTEGER DEFAULT 0;
ALTER TABLE stored_data.format ADD COLUMN IF NOT EXISTS checksum BIGINT;
ALTER TABLE stored_data.plans ADD COLUMN IF NOT EXISTS scores VARCHAR;
ALTER TABLE stored_data.records ADD COLUMN IF NOT EXISTS environment_code JSON;
