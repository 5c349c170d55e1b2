/* What a feed says, in the same terms for every format. */
#pragma once

#include "proto/value.h"

typedef enum {
    FEED_UNTYPED, /* the feed has no schema, so values are as the format spells them: see value/convert.h */
    FEED_INTEGER, /* at most 18 digits; `precision` may give fewer */
    FEED_DECIMAL,
    FEED_FLOAT,
    FEED_DOUBLE,
    FEED_BOOLEAN,
    FEED_STRING,
    FEED_FIXED_STRING, /* CHAR, padded with spaces */
    FEED_BINARY,
    FEED_TIMESTAMP, /* also DATE, which has a time of day */
    FEED_TIMESTAMP_WITH_ZONE,
    FEED_INTERVAL,
} FeedType;

/* Unless it is FEED_UNTYPED, its values are text that PostgreSQL reads exactly as a value of that type. They keep all
 * the feed's digits, even if PostgreSQL would round them. */
typedef struct {
    char *name; /* folded: see config/oracle_name.h */
    FeedType type;
    int precision; /* digits of a number, or characters of a string; 0 if it is unknown or unlimited */
    int scale;     /* of a FEED_DECIMAL with a precision; may be negative */
    bool is_not_null;
    bool has_default;
    /* Of an untyped column of Debezium: all its values so far are strings that are valid base64. So "1234" may be the
     * bytes of a decimal, unless the feed has shown that it writes numbers as strings. */
    bool may_be_base64;
    /* NULL, or why the feed cannot give its values exactly, with hints that name the setting. Its values are then
     * VALUE_NULL, VALUE_ABSENT or empty text. That stops ingest only if the copy needs the column. */
    char *problem;
} FeedColumn;

/* One version of a table. It never changes, and lives as long as its parser. A parser makes a new version when a record
 * has another schema or key, or names a column that it has not seen, or when a value shows a column's problem. */
typedef struct {
    uint32_t id;  /* counts a parser's versions from 0 */
    char *schema; /* both are folded; a catalog or database before them is left out */
    char *name;
    bool has_schema; /* `columns` are all of Oracle's, with their types; otherwise they are the names seen so far */
    FeedColumn *columns;
    size_t column_count;
    uint32_t *key; /* indexes into `columns`, if the feed names the key */
    size_t key_count;
} FeedTable;

typedef enum {
    FEED_BEGIN,
    FEED_END,
    FEED_INSERT,
    FEED_UPDATE,
    FEED_DELETE,
    FEED_TRUNCATE,
    FEED_SNAPSHOT_ROW, /* in `after`; it belongs to no transaction */
    FEED_DDL,          /* in Debezium's format it belongs to no transaction */
} FeedEventKind;

/* Everything is borrowed. A number that the record lacks is 0, and a text is empty. */
typedef struct {
    FeedEventKind kind;
    /* GoldenGate marks the first and the last change. The parser adds FEED_BEGIN and FEED_END around them, with the
     * same `transaction`, `scn` and `order`. It does the same for a message of OpenLogReplicator that holds a whole
     * transaction, whose FEED_END may come only with the next record. */
    Value transaction; /* its ID, spelled the same in all its records */
    /* OpenLogReplicator's c_scn, GoldenGate's csn token, Debezium's commit_scn; for Debezium's DDL and snapshot rows,
     * their scn. */
    uint64_t scn;
    uint64_t commit_scn; /* only if the record really gives the commit's SCN, which c_scn is not */
    uint64_t least_scn;  /* OpenLogReplicator's scn in any message: the commit's is not lower */
    /* OpenLogReplicator's c_idx, Debezium's total_order, or GoldenGate's pos. The last has 20 digits, so its first ten
     * are in `order_high`. */
    uint64_t order;
    uint64_t order_high;
    uint64_t change_count; /* of Debezium's FEED_END */
    /* Of OpenLogReplicator's FEED_BEGIN: the parser has added it to a message with one change, before the feed has
     * shown whether it has begins of its own. */
    bool is_assumed;
    /* Of OpenLogReplicator's FEED_END. The parser took a message for a whole transaction and added its FEED_BEGIN, but
     * the next message belongs to the same transaction. So it must not be applied. */
    bool lacks_begin;
    int64_t time_us; /* of the commit, or else of the change; since 1970 in UTC */

    const FeedTable *table; /* NULL for FEED_BEGIN and FEED_END, and for a FEED_DDL whose record names none */
    /* Each has a value for each of the table's columns, or is NULL if the kind has no such image. A value that the feed
     * does not give is VALUE_ABSENT: a missing member, or a placeholder. It is VALUE_NULL only if it is known to be. */
    const Value *before;
    const Value *after;
    Value row_id;
    Value statement; /* of FEED_DDL */
} FeedEvent;

/* `event` lasts until it returns. */
typedef bool (*FeedEventVisitor)(void *context, const FeedEvent *event, GError **error);
