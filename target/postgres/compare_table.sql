-- Continues a WITH query `side`, which has the rows of the target (held) and of the source (wanted). Equal rows cancel
-- out, one for one. The remaining rows are paired by their keys.
ranked AS (
    SELECT *, row_number() OVER (PARTITION BY whole, is_held) AS n,
           count(*) FILTER (WHERE is_held) OVER alike AS held,
           count(*) FILTER (WHERE NOT is_held) OVER alike AS wanted
      FROM side WINDOW alike AS (PARTITION BY whole)
), odd AS (
    SELECT is_held, relation, place, key, pairs, row_number() OVER (PARTITION BY key, is_held) AS n
      FROM ranked WHERE n > least(held, wanted)
)
SELECT h.relation, h.place AS held, w.place AS wanted, key,
       CASE WHEN h.place IS NULL THEN 0 WHEN w.place IS NULL THEN 1 ELSE 2 END AS kind
  FROM (SELECT * FROM odd WHERE is_held) h FULL JOIN (SELECT * FROM odd WHERE NOT is_held) w USING (key, pairs, n)
