-- A row for each run of the checked scores. A training is named by all the numbers of its pair: two imports of one pair
-- are then twins, and two pairs in which one seed happens to agree are not.
CREATE TABLE imported_runs AS
WITH runs AS (
    SELECT
        algorithm, environment, seed, min(row) AS row, max(step) AS steps, max(details) AS details,
        arg_max(return, coalesce(step, 0)) AS final_return,
        arg_max_null(win_rate, coalesce(step, 0)) AS final_win_rate,
        arg_max_null(seconds, coalesce(step, 0)) AS train_seconds,
        sum(md5_number_lower(to_json((seed, step, return, win_rate, seconds, capped)))) AS content
    FROM scores GROUP BY algorithm, environment, seed
)
SELECT
    * EXCLUDE (row, content), max(steps) OVER pair AS budget,
    md5(to_json((algorithm, environment, seed, details, sum(content) OVER pair)))[:12] AS training_id
FROM runs
WINDOW pair AS (PARTITION BY algorithm, environment)
ORDER BY min(row) OVER (PARTITION BY environment), min(row) OVER (PARTITION BY algorithm), seed;
