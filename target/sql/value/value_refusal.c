#include "target/sql/value/value_refusal.h"

#include "base/sqlstate.h"
#include "base/text.h"

enum {
    SHOWN_BYTES = 60
};

static const struct {
    const char *sqlstate;
    const char *reason;
} REFUSALS[] = {
    [REFUSAL_NULL] = {"23502", "does not allow NULL"},
    [REFUSAL_MALFORMED] = {"22018", "cannot read this value"},
    [REFUSAL_NOT_FINITE] = {"22003", "cannot hold a value that is not a finite number"},
    [REFUSAL_RANGE] = {"22003", "cannot hold a number outside its range"},
    [REFUSAL_FRACTION] = {"22003", "would round this number"},
    [REFUSAL_DIGITS] = {"22003", "would round a number with so many digits"},
    [REFUSAL_DATE] = {"22008", "cannot hold a date outside its range"},
    [REFUSAL_SECONDS] = {"22008", "would round this fraction of a second"},
    [REFUSAL_LONG] = {VALUE_TOO_LONG, "cannot hold so long a value"},
    [REFUSAL_SHORT] = {"22026", "would pad this value to its full length"},
    [REFUSAL_SPACES] = {"22026", "would drop the spaces at the end of this value"},
    [REFUSAL_EMPTY] = {"2200F", "would store an empty value as NULL"},
    [REFUSAL_ENCODING] = {"22021", "cannot hold bytes that have no equivalent in UTF-8"},
    [REFUSAL_CHARACTER] = {"22P05", "has a character set that lacks a character of this value"},
    [REFUSAL_NUMBER_TEXT] = {"22000", "would turn this text into a number"},
    [REFUSAL_LABEL] = {"22000", "does not list this value"},
};

static char *shown_value(const ColumnCodec *codec, const Value *value)
{
    const size_t length = MIN(value->length, SHOWN_BYTES);
    g_autoptr(Encoding) encoding = encoding_open(codec->encoding);
    g_autoptr(GString) converted = g_string_new(NULL);
    const bool is_converted = encoding_to_utf8(encoding, value->text, length, converted);
    g_autofree char *text =
        is_converted ? text_printable(converted->str, converted->len) : text_printable(value->text, length);

    return value->length > length ? g_strdup_printf(" ('%s...', %u bytes)", text, value->length)
                                  : g_strdup_printf(" ('%s')", text);
}

bool value_refusal_error(const ColumnCodec *codec, ValueRefusal refusal, const Value *value, const char **sqlstate,
                         GError **error)
{
    *sqlstate = REFUSALS[refusal].sqlstate;
    if (error == NULL) {
        return false;
    }
    g_autofree char *shown = value->length > 0 ? shown_value(codec, value) : g_strdup("");
    error_set(error, ERROR_CONFLICT, "SQLSTATE %s: the column %s is %s on the target, and %s", *sqlstate, codec->name,
              codec->declared, REFUSALS[refusal].reason);
    error_append_values(error, "%s", shown);
    if (refusal == REFUSAL_EMPTY && !codec->not_null) {
        error_hint(error, "if NULL will do, set empty_as_null: true for this spoke");
    }
    return false;
}
