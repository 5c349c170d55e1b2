#include "target/sql/dialect/state_dialect.h"

const StateDialect ORACLE_STATE = {
    .integer = "NUMBER(19)",
    /* Without ORDER, each instance of a cluster would count by itself. */
    .identity = "NUMBER(19) GENERATED ALWAYS AS IDENTITY (ORDER) PRIMARY KEY",
    .word = "VARCHAR2(128)",
    .name = "VARCHAR2(600)",
    .long_text = "CLOB",
    .long_bytes = "BLOB",
    .time = "TIMESTAMP(6)",
    .table_options = "",
    .privileges = "the privileges CREATE TABLE and CREATE SEQUENCE, and a quota on its tablespace",
    .now = "SYS_EXTRACT_UTC(SYSTIMESTAMP)",
    .time_parameter = "TO_TIMESTAMP(?, 'YYYY-MM-DD HH24:MI:SS.FF6')",
    .discard_time = "TO_CHAR(discarded_at, 'YYYY-MM-DD\"T\"HH24:MI:SS\"Z\"')",
    .before_limit = "FETCH FIRST ",
    .after_limit = " ROWS ONLY",
};
