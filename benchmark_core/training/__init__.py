"""One job: seeding, the meter, evaluation and the record. Knows nothing of workers or DuckDB."""
