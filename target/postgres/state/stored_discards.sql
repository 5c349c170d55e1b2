-- Returns the first $3 discards of the source $1: those in $2, or if that is empty, those that are not settled. Each
-- row also has the numbers of unsettled and of open discards.
SELECT id, label, operation, lsn, to_char(discarded_at, 'YYYY-MM-DD"T"HH24:MI:SS"Z"'), sqlstate, cause, state,
       CASE WHEN length(old_row::text) <= 20000 THEN old_row END, CASE WHEN length(new_row::text) <= 20000 THEN new_row END,
       total.unsettled, total.open
  FROM trailhub.discards,
       (SELECT count(*) FILTER (WHERE state <> 'settled') AS unsettled, count(*) FILTER (WHERE state = 'open') AS open
          FROM trailhub.discards WHERE source = $1) AS total
 WHERE source = $1 AND CASE WHEN $2::int8[] = '{}' THEN state <> 'settled' ELSE id = ANY ($2) END
 ORDER BY id LIMIT $3
