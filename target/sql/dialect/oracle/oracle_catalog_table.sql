SELECT object_name, CASE WHEN temporary = 'Y' THEN 'temporary table' ELSE LOWER(object_type) END, 1
  FROM all_objects
 WHERE owner = SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') AND object_name = ?
   AND (namespace = 1 OR object_type = 'MATERIALIZED VIEW') AND object_type NOT LIKE '%PARTITION'
 ORDER BY CASE WHEN object_type = 'TABLE' THEN 1 ELSE 0 END
