-- The oldest transactions that have written, on the whole cluster. A prepared transaction has no pid. Another user's
-- has no start time, unless this user has pg_read_all_stats.
SELECT xid, pid, owner, (extract(epoch FROM began) * 1000000)::int8
  FROM (SELECT backend_xid, pid, usename, xact_start FROM pg_stat_activity WHERE backend_xid IS NOT NULL
         UNION ALL
        SELECT transaction, 0, owner, prepared FROM pg_prepared_xacts) open (xid, pid, owner, began)
 ORDER BY age(xid) DESC LIMIT 10
