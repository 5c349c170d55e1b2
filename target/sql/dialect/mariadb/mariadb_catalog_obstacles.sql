-- The position is in an InnoDB table, and only the same engine commits with it.
SELECT CONCAT('has the engine ', engine, ', so its rows would not commit with the position'),
       CONCAT('ALTER TABLE `', REPLACE(table_name, '`', '``'), '` ENGINE = InnoDB')
  FROM information_schema.tables
 WHERE table_schema = DATABASE() AND table_name = ? AND engine <> 'InnoDB'
