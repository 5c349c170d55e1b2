-- An index cannot have the name of a table, so it is found too.
SELECT s.name, CASE WHEN t.type IN ('virtual', 'shadow') THEN t.type || ' table' ELSE s.type END, NOT t.wr
  FROM sqlite_schema AS s
  LEFT JOIN pragma_table_list(s.name) AS t ON t.schema = 'main'
 WHERE s.name = ? COLLATE NOCASE AND s.type <> 'trigger'
