SELECT c.column_name, c.data_type,
       c.data_type || CASE WHEN c.char_used = 'C' THEN '(' || TO_CHAR(c.char_length) || ' CHAR)'
                           WHEN c.char_used = 'B' OR c.data_type = 'RAW' THEN '(' || TO_CHAR(c.data_length) || ')'
                           WHEN c.data_type = 'NUMBER' AND c.data_scale IS NOT NULL
                           THEN '(' || TO_CHAR(COALESCE(c.data_precision, 38)) || ',' || TO_CHAR(c.data_scale) || ')'
                           ELSE '' END,
       CASE WHEN c.char_used IS NOT NULL THEN c.char_length END,
       CASE WHEN c.char_used IS NOT NULL OR c.data_type = 'RAW' THEN c.data_length END,
       CASE WHEN c.data_type = 'NUMBER' THEN COALESCE(c.data_precision, 38) END, c.data_scale, n.value, c.collation,
       CASE WHEN c.nullable = 'N' THEN 1 ELSE 0 END,
       CASE WHEN c.default_length > 0 OR c.identity_column = 'YES' THEN 1 ELSE 0 END,
       CASE WHEN c.virtual_column = 'YES' THEN 1 ELSE 0 END,
       CASE WHEN i.generation_type = 'ALWAYS' THEN 1 ELSE 0 END,
       CASE WHEN c.identity_column = 'YES' THEN 1 ELSE 0 END
  FROM all_tab_cols c
  LEFT JOIN all_tab_identity_cols i ON i.owner = c.owner AND i.table_name = c.table_name AND i.column_name = c.column_name
  LEFT JOIN nls_database_parameters n ON n.parameter = 'NLS_CHARACTERSET' AND c.character_set_name IS NOT NULL
 WHERE c.owner = SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') AND c.table_name = ? AND c.user_generated = 'YES'
 ORDER BY c.column_id
