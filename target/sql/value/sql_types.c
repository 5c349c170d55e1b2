#include "target/sql/value/sql_types.h"

#include "proto/record.h"

/* What a column takes of its row. */
enum {
    NUMBER_BYTES = 8,
    LENGTH_BYTES = 2,
    POINTER_BYTES = 41,    /* in the page, for a value that may be stored apart; a shorter one stays there */
    MAX_INLINE_BYTES = 255 /* a column of this size always stays in the page */
};

DecimalSize sql_types_decimal_size(const TypeDialect *types, const SourceType *source)
{
    const bool is_limited = source->precision != UNLIMITED;
    const int whole = is_limited ? MAX(source->precision - source->scale, 0) : types->max_precision;
    const int scale = is_limited ? MAX(source->scale, 0) : types->max_scale;

    if (whole + scale <= types->max_precision && scale <= types->max_scale) {
        return (DecimalSize){whole + scale, scale};
    }
    if (types->created.any_decimal != NULL) {
        return (DecimalSize){UNLIMITED, 0};
    }
    const int kept_scale = MIN(scale, types->max_scale);
    return (DecimalSize){MIN(whole + kept_scale, types->max_precision), kept_scale};
}

/* NULL for a type that is stored as text or bytes. */
static const char *fixed_type(const SqlCreatedTypes *created, const SourceType *source)
{
    switch (source->logical) {
    case LOGICAL_BOOLEAN:
        return created->boolean;
    case LOGICAL_INTEGER:
        return created->integers[source->bytes / 4];
    case LOGICAL_DECIMAL:
        return created->decimal;
    case LOGICAL_FLOAT:
        return created->real;
    case LOGICAL_DATE:
        return created->date;
    case LOGICAL_TIME:
        return created->time;
    case LOGICAL_TIMESTAMP:
    case LOGICAL_TIMESTAMP_WITH_ZONE:
        return created->timestamp;
    default:
        return NULL;
    }
}

static int64_t text_bytes(const SourceType *source)
{
    return source->max_characters == UNLIMITED ? INT64_MAX : source->max_characters * CHARACTER_BYTES;
}

static int64_t type_limit(const TypeDialect *types, const SourceType *source)
{
    return source->logical == LOGICAL_BINARY ? types->max_binary_bytes : types->max_text_bytes;
}

/* The size of the key if none of its texts takes more than `most`. */
static int64_t key_bytes(const TypeDialect *types, const Pb__Table *table, int64_t most)
{
    int64_t total = 0;

    for (size_t i = 0; i < table->n_key; i++) {
        const SourceType source = source_type_of(table->columns[table->key[i]]);
        const int64_t wanted = MIN(text_bytes(&source), type_limit(types, &source));
        total += fixed_type(&types->created, &source) != NULL ? FIXED_INDEX_BYTES : MIN(wanted, most);
    }
    return total;
}

/* Short texts get all that they need, and the others share the rest equally. */
int64_t sql_types_key_column_bytes(const TypeDialect *types, const Pb__Table *table, const SourceType *source)
{
    int64_t fitting = 1;
    int64_t too_many = types->max_key_bytes / CHARACTER_BYTES + 1;

    if (types->max_key_bytes == 0) {
        return UNLIMITED;
    }
    while (too_many - fitting > 1) {
        const int64_t characters = (fitting + too_many) / 2;
        *(key_bytes(types, table, characters * CHARACTER_BYTES) <= types->max_key_bytes ? &fitting : &too_many) =
            characters;
    }
    return MIN(fitting * CHARACTER_BYTES, type_limit(types, source));
}

/* What is left of a row's limits. */
typedef struct {
    int64_t row_bytes;
    int64_t page_bytes;
} RowRoom;

/* Takes what a text of that size needs beyond a long one, if there is room. */
static bool take_room(const TypeDialect *types, RowRoom *room, int64_t bytes)
{
    const int64_t page_bytes = bytes <= MAX_INLINE_BYTES ? bytes + 1 - POINTER_BYTES : 0;
    const bool long_is_smaller = bytes <= MAX_INLINE_BYTES && bytes + 1 > types->long_page_bytes;

    if (bytes + LENGTH_BYTES > room->row_bytes || (long_is_smaller && page_bytes > room->page_bytes)) {
        return false;
    }
    room->row_bytes -= bytes + LENGTH_BYTES;
    room->page_bytes -= page_bytes;
    return true;
}

/* For each column that is stored as text or bytes: its size, or UNLIMITED. The key comes first. The others take the
 * room in their order, so that a column that is added later does not change the types of those before it. */
static int64_t *choose_sizes(const TypeDialect *types, const Pb__Table *table)
{
    int64_t *sizes = g_new(int64_t, table->n_columns);
    RowRoom room = {types->max_row_bytes > 0 ? types->max_row_bytes : INT32_MAX,
                    types->max_page_bytes > 0 ? types->max_page_bytes : INT32_MAX};

    for (uint32_t i = 0; i < table->n_columns; i++) {
        const SourceType source = source_type_of(table->columns[i]);
        int64_t bytes = POINTER_BYTES;

        sizes[i] = UNLIMITED;
        if (fixed_type(&types->created, &source) != NULL) {
            sizes[i] = FIXED_INDEX_BYTES;
            bytes = source.logical == LOGICAL_DECIMAL ? FIXED_INDEX_BYTES : NUMBER_BYTES;
        } else if (types->created.text != NULL && table_has_in_key(table, i)) {
            const int64_t most = sql_types_key_column_bytes(types, table, &source);
            bytes = sizes[i] = MIN(text_bytes(&source), most);
        }
        room.row_bytes -= bytes;
        room.page_bytes -= bytes;
    }
    for (uint32_t i = 0; i < table->n_columns; i++) {
        const SourceType source = source_type_of(table->columns[i]);
        const int64_t bytes = text_bytes(&source);

        if (sizes[i] == UNLIMITED && bytes <= types->max_text_bytes && take_room(types, &room, bytes)) {
            sizes[i] = bytes;
        }
    }
    return sizes;
}

static char *with_length(const char *sql, int64_t length)
{
    g_autofree char *digits = g_strdup_printf("%" G_GINT64_FORMAT, length);

    return type_dialect_fill(sql, "{length}", digits);
}

static char *spell_type(const TypeDialect *types, const SourceType *source, int64_t bytes)
{
    const SqlCreatedTypes *created = &types->created;
    const char *fixed = fixed_type(created, source);

    if (fixed != NULL && source->logical == LOGICAL_DECIMAL) {
        const DecimalSize size = sql_types_decimal_size(types, source);
        return type_dialect_fill_digits(size.precision == UNLIMITED ? created->any_decimal : fixed, size.precision,
                                        size.scale);
    }
    if (fixed != NULL) {
        return g_strdup(fixed);
    }
    if (source->logical == LOGICAL_BINARY) {
        return with_length(bytes == UNLIMITED ? created->long_bytes : created->bytes, bytes);
    }
    if (bytes == UNLIMITED) {
        return g_strdup(created->long_text);
    }
    /* Where a key had to be cut, a length in bytes lets it hold four times as much ASCII. */
    if (bytes < text_bytes(source) && created->text_of_bytes != NULL) {
        return with_length(created->text_of_bytes, bytes);
    }
    return with_length(created->text, bytes / CHARACTER_BYTES);
}

GStrv sql_types_choose(const Dialect *dialect, const Pb__Table *table)
{
    g_autofree int64_t *sizes = choose_sizes(dialect->types, table);
    GStrv chosen = g_new0(char *, table->n_columns + 1);

    for (size_t i = 0; i < table->n_columns; i++) {
        const SourceType source = source_type_of(table->columns[i]);
        chosen[i] = spell_type(dialect->types, &source, sizes[i]);
    }
    return chosen;
}

SqlColumnInfo sql_types_describe(char *type, char **name)
{
    const size_t name_length = strcspn(type, "( ");
    SqlColumnInfo column = {.declared = type, .charset = "", .collation = ""};
    char *rest = NULL;

    column.name = column.type = *name = g_ascii_strdown(type, (gssize)name_length);
    column.max_characters = column.max_bytes = column.precision = column.scale = UNLIMITED;
    if (type[name_length] != '(') {
        return column;
    }
    const int64_t size = g_ascii_strtoll(type + name_length + 1, &rest, 10);
    if (strstr(*name, "time") != NULL) {
        column.scale = size;
    } else if (strstr(*name, "char") != NULL) {
        column.max_characters = size;
        column.max_bytes = g_str_has_prefix(rest, " BYTE") ? size : size * CHARACTER_BYTES;
    } else {
        column.precision = column.max_bytes = size;
        column.scale = *rest == ',' ? g_ascii_strtoll(rest + 1, NULL, 10) : 0;
    }
    return column;
}
