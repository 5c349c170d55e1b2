-- Whether the partitions of the table $1 generate its column $2 by another expression than $3.
SELECT EXISTS (SELECT FROM pg_partition_tree($1::regclass) p
                 JOIN pg_attribute a ON a.attrelid = p.relid AND a.attname = $2
                 JOIN pg_attrdef d ON d.adrelid = p.relid AND d.adnum = a.attnum
                WHERE pg_get_expr(d.adbin, d.adrelid) <> $3)
