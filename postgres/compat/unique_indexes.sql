-- Comes after a WITH query `own`, which is constraints.sql. Each column of each plain unique index that is not deferrable.
SELECT own.place, c.name, c.number = cardinality(u.columns)
  FROM own, jsonb_to_recordset(own.uniques) AS u(index oid, is_plain bool, columns name[]),
       unnest(u.columns) WITH ORDINALITY AS c(name, number)
 WHERE u.is_plain AND (SELECT i.indimmediate FROM pg_index i WHERE i.indexrelid = u.index)
 ORDER BY own.place, u.index, c.number
