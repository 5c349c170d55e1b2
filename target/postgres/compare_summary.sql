-- For missing, extra and changed rows, in that order: how many there are, and up to $1 of their keys.
SELECT k.kind, (SELECT count(*) FROM pg_temp.trailhub_differences d WHERE d.kind = k.kind),
       convert_to(left(sample.key, 200), CASE getdatabaseencoding() WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END)
  FROM generate_series(0, 2) AS k(kind)
  LEFT JOIN LATERAL (SELECT key FROM pg_temp.trailhub_differences d WHERE d.kind = k.kind
                      ORDER BY length(key), key LIMIT $1) sample ON true
 ORDER BY k.kind, length(sample.key), sample.key
