SELECT 'is part of the enabled foreign key ' || f.constraint_name || ' of ' || f.table_name,
       'ALTER TABLE "' || f.owner || '"."' || f.table_name || '" DISABLE CONSTRAINT "' || f.constraint_name || '"'
  FROM all_constraints own
  JOIN all_constraints f
    ON (f.owner = own.owner AND f.constraint_name = own.constraint_name)
    OR (f.r_owner = own.owner AND f.r_constraint_name = own.constraint_name)
 WHERE own.owner = SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') AND own.table_name = ?
   AND own.constraint_type IN ('P', 'U', 'R') AND f.constraint_type = 'R' AND f.status = 'ENABLED'
 ORDER BY f.table_name, f.constraint_name
