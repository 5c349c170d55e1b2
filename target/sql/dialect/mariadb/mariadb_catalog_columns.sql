SELECT column_name, data_type, column_type, character_maximum_length, character_octet_length,
       numeric_precision, COALESCE(numeric_scale, datetime_precision), character_set_name, collation_name,
       is_nullable = 'NO', column_default IS NOT NULL OR extra LIKE '%auto_increment%',
       COALESCE(generation_expression, '') <> '', extra LIKE '%on update%', extra LIKE '%auto_increment%'
  FROM information_schema.columns
 WHERE table_schema = DATABASE() AND table_name = ?
 ORDER BY ordinal_position
