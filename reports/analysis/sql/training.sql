-- Training episodes, summed over equal spans of each run's budget. Millions of rows never leave the database.
WITH spans AS (
    SELECT position, run_id, greatest(ceil(budget / $spans), 1)::BIGINT AS width, budget FROM runs WHERE suite = $suite
),
sums AS (
    SELECT
        position, (greatest(step, 1) - 1) // width AS span, count(*) AS episodes, sum(episode_return) AS returns,
        sum(won::INTEGER)::DOUBLE AS wins
    FROM episodes JOIN spans USING (run_id)
    WHERE suite = $suite
    GROUP BY position, span
)
SELECT run_id, least((span + 1) * width, budget) AS step, episodes, returns, wins
FROM sums JOIN spans USING (position)
ORDER BY run_id, span;
