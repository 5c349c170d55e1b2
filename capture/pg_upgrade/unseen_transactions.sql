-- $1 is a snapshot of the old server, and $3 the first transaction ID of the new one. Returns whether the old server
-- never got as far as that snapshot. Also returns a later commit of the old server whose 32-bit ID is not in $2.
SELECT has_gone_back, CASE WHEN NOT has_gone_back THEN (
           SELECT xid FROM (SELECT pg_snapshot_xip($1)::text::int8 UNION ALL SELECT generate_series(next, $3 - 1)) AS later(xid)
            WHERE xid & 4294967295 NOT IN (SELECT unnest($2::int8[]))
              AND pg_xact_status(xid::text::xid8) IS DISTINCT FROM 'aborted' LIMIT 1) END
  FROM CAST(pg_snapshot_xmax($1::pg_snapshot)::text AS int8) AS next, LATERAL (SELECT $3::int8 < next) AS back(has_gone_back)
