-- An INTEGER PRIMARY KEY has no index, so the second part gives it one. A constraint has the name of its index here.
SELECT name, constraint_name, column_name, is_primary, is_unique, is_partial, has_own_collation, NOT has_own_collation
  FROM (SELECT i.name, CASE WHEN i.origin <> 'c' THEN i.name END AS constraint_name, c.name AS column_name, c.seqno,
               i.origin = 'pk' AS is_primary, i."unique" AS is_unique, i.partial AS is_partial,
               upper(c.coll) <> upper(coalesce(trailhub_collation(?1, c.name), c.coll)) AS has_own_collation
          FROM pragma_index_list(?1) AS i, pragma_index_xinfo(i.name) AS c
         WHERE c.key
         UNION ALL
        SELECT 'INTEGER PRIMARY KEY', 'INTEGER PRIMARY KEY', name, 0, 1, 1, 0, 0
          FROM pragma_table_xinfo(?1)
         WHERE pk > 0 AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1) WHERE origin = 'pk'))
 ORDER BY name, seqno
