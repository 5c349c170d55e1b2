-- Open transactions that have written: all of them if $1 is empty, else those that it lists. Gives their list, and a
-- description of the oldest.
SELECT array_agg(l.transactionid::text),
       (array_agg(coalesce('pid ' || l.pid || coalesce(' of user ' || a.usename, ''),
                           'prepared transaction ' || l.transactionid)
                  ORDER BY age(l.transactionid) DESC))[1]
  FROM pg_locks l LEFT JOIN pg_stat_activity a USING (pid)
 WHERE l.locktype = 'transactionid' AND l.mode = 'ExclusiveLock' AND l.granted
   AND ($1::text[] = '{}' OR l.transactionid::text = ANY ($1))
