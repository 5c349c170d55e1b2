-- Who holds or wants an exclusive lock on one of the relations $1.
SELECT coalesce('pid ' || l.pid || coalesce(' of user ' || a.usename, ''), 'a prepared transaction')
  FROM pg_stat_clear_snapshot(), pg_locks l LEFT JOIN pg_stat_activity a USING (pid)
 WHERE l.relation = ANY ($1::oid[]) AND l.mode = 'AccessExclusiveLock'
   AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
 ORDER BY NOT l.granted
 LIMIT 1
