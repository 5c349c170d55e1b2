-- CURRENT_USER() is user@host, and only the user can have another @.
SELECT CONCAT('ON `', REPLACE(DATABASE(), '`', '``'), '`.* TO ',
              QUOTE(LEFT(account, CHAR_LENGTH(account) - CHAR_LENGTH(SUBSTRING_INDEX(account, '@', -1)) - 1)),
              '@', QUOTE(SUBSTRING_INDEX(account, '@', -1)))
  FROM (SELECT CURRENT_USER() AS account) AS me
