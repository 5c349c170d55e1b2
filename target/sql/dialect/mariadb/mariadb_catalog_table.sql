SELECT table_name, CASE WHEN table_type IN ('BASE TABLE', 'SYSTEM VERSIONED') THEN 'table' ELSE LOWER(table_type) END, 0
  FROM information_schema.tables
 WHERE table_schema = DATABASE() AND table_name = ?
