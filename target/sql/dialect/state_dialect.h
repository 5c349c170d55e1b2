/* The column types and the few expressions of the tables that hold the target state. */
#pragma once

typedef struct {
    const char *integer;  /* signed, of 64 bits */
    const char *identity; /* a primary key whose values the database assigns, ascending and never twice */
    const char *word;     /* up to 128 bytes of text, which are compared exactly */
    const char *name;     /* the same with up to 600 bytes */
    const char *long_text;
    const char *long_bytes;
    const char *time; /* in UTC */
    const char *table_options;
    const char *privileges; /* that it takes to create the tables, for a hint */

    const char *now;
    const char *time_parameter; /* takes a text such as "2027-01-31 08:15:00.123456" */
    const char *discard_time;   /* the column discarded_at, as a text such as "2027-01-31T08:15:00Z" */
    const char *before_limit;   /* these two stand around the number of rows, at the end of a query */
    const char *after_limit;
} StateDialect;

extern const StateDialect SQLITE_STATE;
extern const StateDialect MARIADB_STATE; /* also for MySQL */
extern const StateDialect ORACLE_STATE;
