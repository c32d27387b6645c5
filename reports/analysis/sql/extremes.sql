-- Each run's lowest and highest return of an episode: in training and in evaluation, or else in a test.
-- Imported runs have only means, and perhaps only the final one.
WITH played AS (
    SELECT run_id, 'training' AS source, episode_return AS value FROM episodes WHERE suite = $suite AND $test IS NULL
    UNION ALL
    SELECT run_id, 'evaluation', unnest(coalesce(returns, [mean_return]))
    FROM evaluations WHERE suite = $suite AND $test IS NULL
    UNION ALL
    SELECT run_id, 'evaluation', final_return FROM runs WHERE suite = $suite AND $test IS NULL
    UNION ALL
    SELECT run_id, 'evaluation', unnest(returns) FROM tests WHERE suite = $suite AND test = $test
)
SELECT run_id, source, min(value), max(value) FROM played WHERE isfinite(value) GROUP BY ALL;
