-- Equal rows cancel out, one for one. The remaining rows are paired by their keys.
DELETE FROM difference;
INSERT INTO difference
WITH RECURSIVE side AS (
    SELECT whole, key, 1 AS copies, rowid AS held, NULL AS wanted FROM held
    UNION ALL SELECT whole, key, -1, NULL, rowid FROM wanted
), odd AS (
    SELECT key, sum(copies) AS copies, max(held) AS held, max(wanted) AS wanted
      FROM side GROUP BY whole HAVING sum(copies) <> 0
    UNION ALL SELECT key, copies - sign(copies), held, wanted FROM odd WHERE abs(copies) > 1
), numbered AS (
    SELECT key, iif(copies > 0, held, NULL) AS held, iif(copies < 0, wanted, NULL) AS wanted,
           row_number() OVER (PARTITION BY key, copies > 0) AS n
      FROM odd
)
SELECT CASE WHEN max(held) IS NULL THEN 0 WHEN max(wanted) IS NULL THEN 1 ELSE 2 END, max(held), max(wanted)
  FROM numbered GROUP BY key, n ORDER BY 2, 3
