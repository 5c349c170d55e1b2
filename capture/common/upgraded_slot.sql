-- Where the slot $1 stands, if it and its publication are still as pg_upgrade has made them. Otherwise no row.
-- pg_upgrade makes the slot last, just after it has begun a new WAL segment. A new slot has read one short record.
-- Our own change to the publication also sets its comment.
SELECT catalog_xmin, confirmed_flush_lsn
  FROM pg_replication_slots AS slot JOIN pg_publication p ON pubname = slot_name
 WHERE slot_name = $1 AND to_jsonb(slot) -> 'failover' = 'true' AND wal_status <> 'lost'
   AND confirmed_flush_lsn - restart_lsn < 128
   AND (restart_lsn - '0/0') % (SELECT setting::int8 FROM pg_settings WHERE name = 'wal_segment_size') < 1048576
   AND pubinsert AND pubupdate AND pubdelete AND pubtruncate AND NOT pubviaroot
   AND (age(p.xmin) > age(catalog_xmin)
        OR p.xmin = (SELECT xmin FROM pg_description WHERE classoid = p.tableoid AND objoid = p.oid))
