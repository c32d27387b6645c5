SELECT run_id, step, seconds, mean_return, win_rate, coalesce(capped, 0) AS capped
FROM evaluations
WHERE suite = $suite
ORDER BY run_id, step;
