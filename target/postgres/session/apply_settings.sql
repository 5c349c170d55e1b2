-- Rows must be found by key or by ctid, even if the statistics are out of date.
VALUES ('enable_seqscan', 'off'), ('enable_bitmapscan', 'off'), ('enable_memoize', 'off'), ('enable_sort', 'off'),
       ('enable_incremental_sort', 'off'), ('plan_cache_mode', 'force_generic_plan'), ('work_mem', '32MB'),
       -- See restore_guard.h: a table may refuse the rows of a session that looks like a restore.
       ('check_function_bodies', 'on'),
       -- Commits must be durable, because the hub may purge what the spoke has acknowledged.
       ('synchronous_commit', (SELECT 'local' FROM pg_settings WHERE name = 'synchronous_commit' AND reset_val = 'off'))
