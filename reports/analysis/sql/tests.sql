-- What a test puts in place of the columns of runs.sql.
SELECT
    run_id, status, error, mean_return AS final_return, win_rate AS final_win_rate, reference_low, reference_high,
    json_merge_patch(json_merge_patch(r.settings, '{"win": null, "evaluation": null}'), t.settings) AS settings,
    NULL AS threshold, NULL AS steps_to_threshold, coalesce(capped, 0) AS capped
FROM tests AS t JOIN (SELECT run_id, settings FROM runs) AS r USING (run_id)
WHERE suite = $suite AND test = $test;
