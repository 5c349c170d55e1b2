-- Comes after a WITH query `own`, which is constraints.sql. Each column of each plain unique index.
SELECT own.place, c.name, c.number = cardinality(u.columns)
  FROM own, jsonb_to_recordset(own.uniques) AS u(index oid, is_plain bool, columns name[]),
       unnest(u.columns) WITH ORDINALITY AS c(name, number)
 WHERE u.is_plain
 ORDER BY own.place, u.index, c.number
