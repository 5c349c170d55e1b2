-- A primary key without an index is an INTEGER PRIMARY KEY. That is the row's ID, and SQLite replaces a NULL in it.
-- SQLite enforces no lengths. The client defines trailhub_collation(), because no pragma shows a column's collation.
SELECT name, type, type, NULL, NULL, NULL, NULL, '', trailhub_collation(?1, name),
       "notnull" OR is_row_id, is_row_id OR upper(coalesce(dflt_value, 'NULL')) <> 'NULL', hidden IN (2, 3), 0, is_row_id
  FROM (SELECT *, pk > 0 AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1) WHERE origin = 'pk') AS is_row_id
          FROM pragma_table_xinfo(?1))
 ORDER BY cid
