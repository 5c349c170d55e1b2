-- The columns of the target's table $1, and how each is placed and compared in its index $2.
WITH RECURSIVE typed AS (
    SELECT attnum, atttypid AS type, atttypmod AS typmod FROM pg_attribute
     WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
     UNION ALL
    SELECT typed.attnum, t.typbasetype, t.typtypmod FROM typed JOIN pg_type t ON t.oid = typed.type AND t.typtype = 'd'
), keyed AS (
    -- The operators are by B-tree strategy: <, <=, =, >=, >.
    SELECT i.indkey[n] AS attnum, n AS place, i.indoption[n] & 1 = 1 AS descends, i.indoption[n] & 2 = 2 AS nulls_first,
           ARRAY(SELECT format('OPERATOR(%s.%s)', o.oprnamespace::regnamespace, o.oprname)
                   FROM pg_opclass l
                   JOIN pg_amop p ON p.amopfamily = l.opcfamily AND p.amoplefttype = l.opcintype
                                 AND p.amoprighttype = l.opcintype
                   JOIN pg_operator o ON o.oid = p.amopopr
                  WHERE l.oid = i.indclass[n] ORDER BY p.amopstrategy) AS operators
      FROM pg_index i, generate_series(0, i.indnkeyatts - 1) AS n
     WHERE i.indexrelid = $2
)
SELECT a.attname, format_type(a.atttypid, a.atttypmod), format_type(t.oid, -1), format_type(t.oid, typed.typmod),
       t.oid, typed.typmod, a.atttypid <> t.oid, t.typarray <> 0, a.attgenerated <> '', a.attidentity = 'a',
       k.place, k.operators[3], k.operators[CASE WHEN k.descends THEN 2 ELSE 4 END],
       'USING ' || k.operators[CASE WHEN k.descends THEN 5 ELSE 1 END]
           || CASE WHEN k.nulls_first THEN ' NULLS FIRST' ELSE ' NULLS LAST' END
  FROM typed
  JOIN pg_type t ON t.oid = typed.type AND t.typtype <> 'd'
  JOIN pg_attribute a ON a.attrelid = $1 AND a.attnum = typed.attnum
  LEFT JOIN keyed k ON k.attnum = a.attnum
