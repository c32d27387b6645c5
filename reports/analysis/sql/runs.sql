-- A suite's planned runs. One without a finite final return has failed, whatever a foreign file calls it.
WITH checked AS (
    SELECT *, status = 'pending' OR (status = 'completed' AND coalesce(isfinite(final_return), false)) AS is_sound
    FROM runs JOIN report_runs USING (run_id) WHERE suite = $suite
)
SELECT
    run_id, algorithm, environment, coalesce(observation, '') AS observation, seed, budget, steps,
    CASE WHEN is_sound THEN status ELSE 'failed' END AS status,
    CASE WHEN NOT is_sound THEN coalesce(error, 'the final return is ' || coalesce(final_return::VARCHAR, 'missing'))
    END AS error,
    final_return, final_win_rate, steps_to_threshold, train_seconds, eval_seconds, threshold, reference_low,
    reference_high, coalesce(stale, false) AS stale, fingerprint, device, coalesce(group_seeds, []) AS group_seeds,
    plugin, params, environment_plugin, environment_params, settings, provenance, tuning,
    coalesce(provenance ->> '$.trained_as', training_id) AS training_id,
    coalesce(resumes, 0) AS resumes, coalesce(dropped_episodes, 0) AS dropped_episodes,
    coalesce((provenance ->> '$.inexact_resumes')::INTEGER, 0) AS inexact_resumes,
    provenance ->> '$.packages.torch' AS torch_version, provenance ->> '$.gpu' AS gpu,
    source AS suite, imported, own_algorithm, own_environment, environment_code
FROM checked
ORDER BY position, run_id;
