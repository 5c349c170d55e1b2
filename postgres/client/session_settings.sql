-- Every setting that changes how values are printed or parsed, and the timeouts that would end long work.
VALUES ('search_path', ''), ('DateStyle', 'ISO, YMD'), ('IntervalStyle', 'postgres'), ('TimeZone', 'UTC'),
       ('extra_float_digits', '3'), ('bytea_output', 'hex'), ('lc_monetary', 'C'), ('array_nulls', 'on'),
       ('xmloption', 'content'), ('standard_conforming_strings', 'on'), ('quote_all_identifiers', 'off'),
       ('row_security', 'off'), ('default_transaction_isolation', 'read committed'),
       ('default_transaction_read_only', 'off'), ('statement_timeout', '0'), ('lock_timeout', '0'),
       ('idle_in_transaction_session_timeout', '0'), ('idle_session_timeout', '0'), ('transaction_timeout', '0'),
       ('jit', 'off'), ('client_min_messages', 'warning'),
       -- Ends the statement of a client that has gone, which would otherwise keep its locks.
       ('tcp_keepalives_idle', '20'), ('tcp_keepalives_interval', '5'),
       ('client_connection_check_interval', CASE WHEN version() ~* 'linux' THEN '2s' ELSE '0' END),
       -- SQL_ASCII holds bytes of an unknown encoding, which must not be converted.
       ('client_encoding', CASE current_setting('server_encoding') WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END)
