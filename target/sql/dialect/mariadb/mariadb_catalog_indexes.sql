-- MariaDB enforces a unique index on a long column through a hash, and no search uses that.
SELECT index_name, NULL, column_name, index_name = 'PRIMARY', non_unique = 0, 0, sub_part IS NOT NULL,
       index_type = 'BTREE'
  FROM information_schema.statistics
 WHERE table_schema = DATABASE() AND table_name = ?
 ORDER BY CAST(index_name AS BINARY), seq_in_index
