-- What `prepare` recorded of the server for the slot $1, and whether pg_upgrade has since moved the database to this
-- server, whose system identifier is $2.
-- An older release recorded no identifier. The upper half of an identifier is the time of its initdb.
-- pg_upgrade keeps the OIDs of databases and relations, and goes on with the old server's LSNs and transaction IDs. It
-- leaves its first transaction ID in template0. A dump that is restored keeps none of these.
SELECT coalesce(f.system <> $2, stamp / 1000000 < $2::numeric / 4294967296 - 1)
       AND home = 'trailhub.segments'::regclass AND f.lsn < pg_current_wal_lsn() AND coalesce(f.xid < first.xid, true),
       f.system, f.version, f.former_system, f.slot_xmin, first.xid
  FROM trailhub.records AS r,
       json_to_record(fields) AS f(lsn pg_lsn, system text, version int, xid int8, former_system text, slot_xmin text),
       LATERAL (SELECT (s.records::json -> 0 ->> 'home')::oid FROM trailhub.segments s WHERE s.name = segment) AS s(home),
       LATERAL (SELECT (SELECT next - ((next - datfrozenxid::text::int8) & 4294967295) FROM pg_database
                         WHERE datname = 'template0')
                  FROM CAST(pg_snapshot_xmax(pg_current_snapshot())::text AS int8) AS next) AS first(xid)
 WHERE r.kind = 'prepared_slots' AND key = $1 AND NOT pg_is_in_recovery()
