-- Made-up results. Each run climbs to a level of its own; noise comes from hashes, so every file is the same.
CREATE TEMP MACRO noise(a, b) AS hash(a, b) % 100000 / 50000 - 1;

CREATE TEMP TABLE made AS
SELECT
    printf('%012x', n) AS run_id, n AS position, 'algorithm-' || a AS algorithm, 'environment-' || e AS environment,
    seed, 0.45 + 0.4 * a / getvariable('algorithms') + 0.15 * noise(a, e + 99) + 0.12 * noise(n, -1) AS level,
    20000 * (1.3 + noise(a, -2) + 0.25 * noise(n, -2)) AS pace, 10 ** (e % 4) AS size
FROM (
    SELECT *, row_number() OVER (ORDER BY e, a, seed) AS n
    FROM range(getvariable('environments')) AS _(e), range(getvariable('algorithms')) AS __(a), range(10) AS ___(seed)
);

CREATE TEMP MACRO skill(level, pace, step) AS level * (1 - exp(-step / pace));

INSERT INTO stored_data.plans BY NAME SELECT '1' AS plan, 'large' AS suite, false AS is_tuning;

INSERT INTO stored_data.planned_runs BY NAME
SELECT
    '1' AS plan, position, run_id, algorithm, environment, 'vector' AS observation, seed, 100000 AS budget,
    algorithm AS plugin, '{"learning_rate": 0.001}' AS params, 0.5 * size AS threshold, 0 AS reference_low,
    size AS reference_high
FROM made;

INSERT INTO stored_data.evaluations BY NAME
SELECT
    run_id, step, step / pace * 30 AS seconds, greatest(skill(level, pace, step) + 0.03 * noise(run_id, step), 0) AS win_rate,
    size * win_rate AS mean_return, list_resize([mean_return], 20, mean_return) AS returns, 0 AS capped
FROM made, range(0, 100001, 5000) AS _(step);

INSERT INTO stored_data.records BY NAME
SELECT
    run_id, 'completed' AS status, step AS steps, mean_return AS final_return, win_rate AS final_win_rate,
    true AS has_wins, seconds AS train_seconds, false AS replaced
FROM stored_data.evaluations WHERE step = 100000;

INSERT INTO stored_data.episodes BY NAME
SELECT
    run_id, (i + 1) * 100000 // getvariable('episodes') AS step,
    size * (skill(level, pace, step) + 0.3 * noise(position, i)) AS episode_return, 26 AS length,
    episode_return > 0.5 * size AS won, false AS truncated
FROM made, range(getvariable('episodes')) AS _(i)
ORDER BY position, i;
