-- The columns of the target's table $1, with the equality operator of each that is in its index $2.
WITH RECURSIVE typed AS (
    SELECT attnum, atttypid AS type, atttypmod AS typmod FROM pg_attribute
     WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
     UNION ALL
    SELECT typed.attnum, t.typbasetype, t.typtypmod FROM typed JOIN pg_type t ON t.oid = typed.type AND t.typtype = 'd'
)
SELECT a.attname, format_type(a.atttypid, a.atttypmod), format_type(t.oid, -1), format_type(t.oid, typed.typmod),
       t.oid, typed.typmod, a.atttypid <> t.oid, t.typarray <> 0, a.attgenerated <> '',
       (SELECT format('OPERATOR(%s.%s)', o.oprnamespace::regnamespace, o.oprname)
          FROM pg_index i
          JOIN pg_opclass l ON l.oid = i.indclass[array_position(i.indkey::int2[], a.attnum)]
          JOIN pg_amop p ON p.amopfamily = l.opcfamily AND p.amopstrategy = 3
                        AND p.amoplefttype = l.opcintype AND p.amoprighttype = l.opcintype
          JOIN pg_operator o ON o.oid = p.amopopr
         WHERE i.indexrelid = $2)
  FROM typed
  JOIN pg_type t ON t.oid = typed.type AND t.typtype <> 'd'
  JOIN pg_attribute a ON a.attrelid = $1 AND a.attnum = typed.attnum
