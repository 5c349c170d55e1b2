-- The settings that capture needs, and what `prepare` has already made. $1 names the slot and the publication.
SELECT current_setting('wal_level'), pg_is_in_recovery(), current_setting('max_replication_slots'),
       (SELECT count(*) FROM pg_replication_slots WHERE slot_name <> $1 AND NOT temporary),
       current_setting('max_wal_senders'), quote_ident(current_user),
       (SELECT rolsuper OR rolreplication FROM pg_roles WHERE rolname = current_user),
       (SELECT count(*) = 2 FROM pg_class
         WHERE relnamespace = to_regnamespace('trailhub') AND relname IN ('prepared_slots', 'prepared_tables')),
       p.oid IS NOT NULL, p.pubinsert AND p.pubupdate AND p.pubdelete AND p.pubtruncate AND NOT p.pubviaroot,
       EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1),
       EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1 AND wal_status = 'lost')
  FROM (SELECT) AS always LEFT JOIN pg_publication p ON p.pubname = $1
