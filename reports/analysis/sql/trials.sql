-- The trials behind each pair: of the tuning that chose its parameters, or else of its own suite's.
WITH latest AS (  -- an edited suite's tuning starts again at trial 0
    FROM trials
    QUALIFY planned_at >= max(planned_at) FILTER (trial = 0) OVER (PARTITION BY suite, algorithm, environment)
        AND planned_at = max(planned_at) OVER (PARTITION BY suite, algorithm, environment, trial)
),
studies AS (
    SELECT t.suite, algorithm, environment
    FROM runs AS r JOIN latest AS t USING (algorithm, environment)
    WHERE r.suite = $suite AND (t.suite = r.suite OR (r.tuning LIKE 'best of %' AND t.params = r.params))
    QUALIFY row_number() OVER (PARTITION BY algorithm, environment ORDER BY t.suite = r.suite, planned_at DESC) = 1
)
SELECT
    algorithm, environment, trial, any_value(params) AS params, any_value(budget) AS budget,
    list(final_return ORDER BY seed) AS final_returns
FROM latest JOIN studies USING (suite, algorithm, environment)
GROUP BY algorithm, environment, trial
ORDER BY algorithm, environment, trial;
