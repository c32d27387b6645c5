-- The stored tables, joined. views.sql and a report's selection are both built on these.
CREATE OR REPLACE VIEW stored_data.current_plans AS
SELECT * FROM stored_data.plans WHERE NOT is_tuning QUALIFY plan = max(plan) OVER (PARTITION BY suite);

-- A plan that the next one only continues, with further seeds of the same text and code, is no version of its own.
CREATE OR REPLACE VIEW stored_data.version_plans AS
WITH contents AS (
    SELECT plan, sum(DISTINCT hash(algorithm, environment, fingerprint, params, environment_params, budget)) AS content
    FROM stored_data.planned_runs GROUP BY plan
),
kept AS (
    FROM stored_data.plans LEFT JOIN contents USING (plan) WHERE NOT is_tuning
    QUALIFY (suite_text, content) IS DISTINCT FROM lead((suite_text, content)) OVER (PARTITION BY suite ORDER BY plan)
)
SELECT * EXCLUDE (content), (row_number() OVER (PARTITION BY suite ORDER BY plan DESC) - 1)::INTEGER AS back FROM kept;

-- An environment may mention a win only when there is one, so a run that never won has a win rate of 0, not NULL, if
-- any run on its environment reported a win. In format 1, each run had a training of its own, under its own id.
CREATE OR REPLACE VIEW stored_data.plan_runs AS
WITH planned AS (
    SELECT * REPLACE (coalesce(training_id, run_id) AS training_id)
    FROM stored_data.planned_runs JOIN stored_data.plans USING (plan)
)
SELECT
    planned.*,
    r.* EXCLUDE (run_id, has_wins, replaced),
    scores IS NOT NULL AS imported,
    plan IN (SELECT plan FROM stored_data.current_plans) AS is_current,
    coalesce(bool_or(has_wins) OVER (PARTITION BY plan, environment), false) AS has_wins
FROM planned LEFT JOIN stored_data.records AS r ON r.run_id = planned.training_id AND NOT r.replaced;

CREATE OR REPLACE VIEW stored_data.labelled_runs AS
FROM stored_data.plan_runs
SEMI JOIN (SELECT run_id, max(plan) AS plan FROM stored_data.planned_runs GROUP BY run_id) USING (run_id, plan);
