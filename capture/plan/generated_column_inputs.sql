-- Each generated column of the tables whose OIDs are $1, with each column that it reads, itself included.
SELECT g.attrelid, g.attnum, g.attname, i.attname
  FROM pg_attrdef d
  JOIN pg_attribute g ON (g.attrelid, g.attnum) = (adrelid, adnum) AND g.attgenerated <> ''
  JOIN pg_attribute i ON i.attrelid = adrelid
                     AND (i.attnum = adnum OR strpos(adbin::text, format(':varattno %s ', i.attnum)) > 0)
 WHERE adrelid = ANY ($1::oid[])
 ORDER BY g.attrelid, g.attnum
