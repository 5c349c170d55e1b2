-- Of the open transactions $1, those that hold or want an exclusive lock on a table, that wait for another one, or that
-- are no younger than $2 and have locked no type or the like. Unless it waits, there is a row for each relation of this
-- database that it may have changed.
WITH l AS MATERIALIZED (SELECT * FROM pg_locks),
     writer AS (
    SELECT own.transactionid, own.virtualtransaction, own.pid,
           bool_or(NOT l.granted AND l.locktype IN ('relation', 'transactionid', 'tuple')) AS waits,
           bool_or(l.locktype = 'relation' AND l.mode = 'AccessExclusiveLock') AS excludes,
           age(own.transactionid) >= age($2::xid)
               AND NOT bool_or(l.locktype = 'object' AND l.mode IN ('ExclusiveLock', 'AccessExclusiveLock')) AS lasts
      FROM l AS own JOIN l USING (virtualtransaction)
     WHERE own.locktype = 'transactionid' AND own.mode = 'ExclusiveLock' AND own.granted
       AND own.transactionid::text = ANY ($1::text[])
     GROUP BY own.transactionid, own.virtualtransaction, own.pid
)
SELECT w.transactionid, l.relation,
       coalesce('pid ' || w.pid || coalesce(' of user ' || a.usename, ''), 'prepared transaction ' || w.transactionid)
  FROM writer w LEFT JOIN pg_stat_activity a USING (pid)
  LEFT JOIN l ON l.virtualtransaction = w.virtualtransaction AND l.locktype = 'relation'
             AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
             AND CASE WHEN w.waits THEN l.mode = 'AccessExclusiveLock' ELSE l.mode NOT IN ('AccessShareLock', 'RowShareLock') END
 WHERE w.waits OR w.excludes OR w.lasts
