-- The source has already run its triggers and cascades.
SET session_replication_role = replica;
-- Rows are found by key or by ctid, however stale the statistics are.
SET enable_seqscan = off;
SET enable_bitmapscan = off;
SET enable_memoize = off;
SET enable_sort = off;
SET enable_incremental_sort = off;
SET plan_cache_mode = force_generic_plan;
SET work_mem = '32MB';
-- What we acknowledge, the hub may purge.
SELECT set_config('synchronous_commit', 'local', false) WHERE current_setting('synchronous_commit') = 'off'
