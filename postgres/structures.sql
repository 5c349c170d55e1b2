-- For each of the tables whose OIDs are $1: its indexes, and a text that changes with them and with its defaults. Takes no
-- locks.
SELECT t.oid, i.oids, concat(i.versions, (SELECT string_agg(oid::text, ' ' ORDER BY oid) FROM pg_attrdef WHERE adrelid = t.oid))
  FROM unnest($1::oid[]) AS t(oid),
       LATERAL (SELECT string_agg(indexrelid::text, ' ' ORDER BY indexrelid),
                       string_agg(concat(indexrelid, indisprimary, (SELECT relname FROM pg_class WHERE oid = indexrelid)), ' '
                                  ORDER BY indexrelid)
                  FROM pg_index WHERE indrelid = t.oid AND indisvalid) AS i(oids, versions)
