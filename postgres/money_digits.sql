-- How many digits of money lie behind the point for this database's own sessions. Puts the pinned setting back.
SELECT digits, set_config('lc_monetary', 'C', true)
  FROM (SELECT scale(left('1' || set_config('lc_monetary', reset_val, true), 1)::money::numeric)
          FROM pg_settings WHERE name = 'lc_monetary' OFFSET 0) AS own(digits)
