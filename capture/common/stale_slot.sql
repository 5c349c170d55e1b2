-- The WAL that the slot $1 holds on a standby where nothing advances it. No row if there is no such slot.
-- The extension pg_failover_slots advances its copies, although they are not marked as synced.
SELECT coalesce(pg_last_wal_replay_lsn() - least(restart_lsn, pg_last_wal_replay_lsn()), 0)::int8
  FROM pg_replication_slots AS slot
 WHERE slot_name = $1 AND pg_is_in_recovery() AND to_jsonb(slot) -> 'synced' IS DISTINCT FROM 'true'
   AND current_setting('pg_failover_slots.synchronize_slot_names', true) IS NULL
