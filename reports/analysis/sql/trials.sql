-- The trials behind each pair: of the tuning that chose its parameters, or else of its own suite's.
WITH latest AS (  -- an edited suite's tuning starts again at trial 0
    SELECT suite AS study, algorithm AS own_algorithm, environment AS own_environment, * EXCLUDE (suite, algorithm, environment)
    FROM trials
    QUALIFY planned_at >= max(planned_at) FILTER (trial = 0) OVER (PARTITION BY suite, algorithm, environment)
        AND planned_at = max(planned_at) OVER (PARTITION BY suite, algorithm, environment, trial)
),
studies AS (
    SELECT study, algorithm, environment, own_algorithm, own_environment
    FROM runs AS r JOIN report_runs USING (run_id) JOIN latest AS t USING (own_algorithm, own_environment)
    WHERE NOT imported AND (study = source OR (tuning LIKE 'best of %' AND t.params = r.params))
    QUALIFY row_number() OVER (PARTITION BY algorithm, environment ORDER BY study = source, planned_at DESC) = 1
)
SELECT
    algorithm, environment, trial, any_value(params) AS params, any_value(budget) AS budget,
    list(final_return ORDER BY seed) AS final_returns
FROM latest JOIN studies USING (study, own_algorithm, own_environment)
GROUP BY algorithm, environment, trial
ORDER BY algorithm, environment, trial;
