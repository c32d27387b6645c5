-- Logged values, averaged over equal spans of each run's budget. A row holds one run's curve of one name.
WITH spans AS (
    SELECT position, run_id, algorithm, environment, greatest(ceil(budget / $spans), 1)::BIGINT AS width, budget
    FROM runs WHERE suite = $suite
),
means AS (
    SELECT position, name, (greatest(step, 1) - 1) // width AS span, count(*) AS logged, avg(value) AS mean
    FROM metrics JOIN spans USING (run_id)
    WHERE suite = $suite
    GROUP BY position, name, span
),
kept AS (
    SELECT algorithm, environment, name FROM means JOIN spans USING (position)
    GROUP BY algorithm, environment, name
    QUALIFY row_number() OVER (PARTITION BY algorithm, environment ORDER BY sum(logged) DESC, name) <= $most
)
SELECT run_id, name, list(least((span + 1) * width, budget) ORDER BY span), list(mean ORDER BY span)
FROM means JOIN spans USING (position) JOIN kept USING (algorithm, environment, name)
GROUP BY run_id, name;
