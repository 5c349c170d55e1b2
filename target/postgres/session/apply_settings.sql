-- Rows are found by key or by ctid, however stale the statistics are.
VALUES ('enable_seqscan', 'off'), ('enable_bitmapscan', 'off'), ('enable_memoize', 'off'), ('enable_sort', 'off'),
       ('enable_incremental_sort', 'off'), ('plan_cache_mode', 'force_generic_plan'), ('work_mem', '32MB'),
       -- A table may refuse the rows of a session that looks like a restore.
       ('check_function_bodies', 'on'),
       -- What we acknowledge, the hub may purge.
       ('synchronous_commit', (SELECT 'local' FROM pg_settings WHERE name = 'synchronous_commit' AND reset_val = 'off'))
