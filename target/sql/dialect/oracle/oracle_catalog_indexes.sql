SELECT i.index_name, k.constraint_name, c.column_name,
       CASE WHEN k.constraint_type = 'P' THEN 1 ELSE 0 END,
       CASE WHEN i.uniqueness = 'UNIQUE' OR k.constraint_name IS NOT NULL THEN 1 ELSE 0 END, 0, 0,
       CASE WHEN i.status <> 'UNUSABLE' AND i.index_type <> 'DOMAIN' THEN 1 ELSE 0 END
  FROM all_indexes i
  JOIN all_ind_columns c ON c.index_owner = i.owner AND c.index_name = i.index_name
  LEFT JOIN all_constraints k ON k.owner = i.table_owner AND k.table_name = i.table_name AND k.index_name = i.index_name
                             AND k.constraint_type IN ('P', 'U') AND k.status = 'ENABLED'
 WHERE i.table_owner = SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') AND i.table_name = ?
 ORDER BY i.index_name, k.constraint_name, c.column_position
