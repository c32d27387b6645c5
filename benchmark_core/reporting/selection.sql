-- Makes the chosen pairs one suite, for this connection. views.sql is then run again on these tables.
CREATE TEMP TABLE report_suites AS
SELECT unnest(from_json(getvariable('suites'), '[{
    "suite": "VARCHAR", "stored_name": "VARCHAR", "back": "INTEGER", "plan": "VARCHAR", "suite_text": "VARCHAR",
    "imported": "BOOLEAN", "left_out": "INTEGER", "place": "INTEGER"
}]'), max_depth := 2);

CREATE TEMP TABLE report_pairs AS
SELECT unnest(from_json(getvariable('pairs'), '[{
    "suite": "VARCHAR", "algorithm": "VARCHAR", "environment": "VARCHAR", "own_algorithm": "VARCHAR",
    "own_environment": "VARCHAR", "threshold": "DOUBLE", "reference_low": "DOUBLE", "reference_high": "DOUBLE"
}]'), max_depth := 2);

-- Two versions of a suite may share a run, and its id must stay unique.
CREATE TEMP TABLE chosen_runs AS
SELECT
    r.* REPLACE (
        r.run_id || if(back > min(back) OVER (PARTITION BY r.run_id), '@' || back, '') AS run_id,
        getvariable('name') AS suite, p.algorithm AS algorithm, p.environment AS environment, true AS is_current,
        (row_number() OVER (ORDER BY place, position) - 1)::INTEGER AS position,
        if(NOT r.imported OR r.training_id IN (SELECT run_id FROM stored_data.evaluations WHERE step = 0), p.threshold, NULL)
            AS threshold,
        p.reference_low AS reference_low, p.reference_high AS reference_high
    ),
    r.run_id AS own_run_id
FROM stored_data.plan_runs AS r
JOIN report_suites AS s USING (plan)
JOIN report_pairs AS p ON (p.suite, own_algorithm, own_environment) = (s.suite, r.algorithm, r.environment);

CREATE TEMP TABLE labelled_runs AS
SELECT * EXCLUDE (own_run_id) FROM chosen_runs
UNION ALL BY NAME
FROM stored_data.labelled_runs
WHERE run_id NOT IN (SELECT own_run_id FROM chosen_runs)
    AND NOT (is_current AND (suite = getvariable('name') OR suite IN (SELECT stored_name FROM report_suites)));

CREATE TEMP VIEW planned_tests AS
FROM stored_data.planned_tests
UNION ALL BY NAME
SELECT t.* REPLACE (r.run_id AS run_id)
FROM stored_data.planned_tests AS t JOIN chosen_runs AS r ON (t.plan, t.run_id) = (r.plan, own_run_id)
WHERE r.run_id != own_run_id;

CREATE TEMP TABLE current_plans AS
SELECT
    getvariable('name') AS suite, getvariable('baseline')::VARCHAR AS baseline,
    string_agg(p.suite_text, e'\n---\n' ORDER BY place) AS suite_text, max(planned_at) AS planned_at, max(scores) AS scores
FROM report_suites JOIN stored_data.plans AS p USING (plan)
UNION ALL BY NAME
FROM stored_data.current_plans WHERE suite != getvariable('name') AND suite NOT IN (SELECT stored_name FROM report_suites);

-- For the standard analysis: where each run came from.
CREATE TEMP VIEW report_runs AS
SELECT run_id, p.suite AS source, own_algorithm, own_environment, environment_code
FROM chosen_runs JOIN report_pairs AS p USING (algorithm, environment);
