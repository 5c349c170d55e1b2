#include "base/encoding.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>

enum {
    FIRST_HIGH_BYTE = 0x80,
    HIGH_BYTES = 0x80
};

struct Encoding {
    bool is_utf8;
    /* These are NULL unless a character may take several bytes. */
    GIConv to_utf8;
    GIConv from_utf8;
    /* Otherwise: the character of each byte that is not ASCII, or 0. Given a whole text, iconv would join a Hebrew or
     * Vietnamese letter with its accent, which PostgreSQL does not do. */
    gunichar characters[HIGH_BYTES];
};

static GIConv open_iconv(const char *to, const char *from)
{
    GIConv converter = g_iconv_open(to, from);

    return (intptr_t)converter != -1 ? converter : NULL;
}

static bool run_iconv(GIConv converter, const char *text, size_t length, GString *result)
{
    char *input = (char *)text;
    char piece[1024];

    g_string_truncate(result, 0);
    g_iconv(converter, NULL, NULL, NULL, NULL);
    for (bool is_flushed = false; !is_flushed;) {
        char *output = piece;
        gsize room = sizeof(piece);

        is_flushed = length == 0;
        const gsize inexact = g_iconv(converter, is_flushed ? NULL : &input, &length, &output, &room);
        if (inexact != 0 && (inexact != (gsize)-1 || errno != E2BIG)) {
            return false;
        }
        g_string_append_len(result, piece, output - piece);
    }
    return true;
}

Encoding *encoding_open_charset(const char *charset)
{
    Encoding *encoding = g_new0(Encoding, 1);
    GIConv converter = open_iconv("UTF-8", charset);
    g_autoptr(GString) converted = g_string_new(NULL);

    for (unsigned i = 0; converter != NULL && i < HIGH_BYTES; i++) {
        const char byte = (char)(FIRST_HIGH_BYTE + i);
        encoding->characters[i] = run_iconv(converter, &byte, 1, converted) ? g_utf8_get_char(converted->str) : 0;
    }
    g_clear_pointer(&converter, g_iconv_close);
    return encoding;
}

static char *iconv_name(const char *name)
{
    if (g_str_has_prefix(name, "WIN")) {
        return g_strconcat("CP", name + strlen("WIN"), NULL);
    }
    /* PostgreSQL's EUC_JP has the extensions of NEC and IBM. */
    if (g_str_equal(name, "EUC_JP")) {
        return g_strdup("EUC-JP-MS");
    }
    return g_str_equal(name, "EUC_JIS_2004") ? g_strdup("EUC-JISX0213") : g_strdelimit(g_strdup(name), "_", '-');
}

Encoding *encoding_open(const char *name)
{
    g_autofree char *charset = iconv_name(name);
    const bool is_utf8 = g_str_equal(name, "UTF8") || g_str_equal(name, "SQL_ASCII");

    if (!is_utf8 && !g_str_has_prefix(name, "EUC_")) {
        return encoding_open_charset(charset);
    }
    Encoding *encoding = g_new0(Encoding, 1);
    encoding->is_utf8 = is_utf8;
    encoding->to_utf8 = is_utf8 ? NULL : open_iconv("UTF-8", charset);
    encoding->from_utf8 = is_utf8 ? NULL : open_iconv(charset, "UTF-8");
    return encoding;
}

void encoding_free(Encoding *encoding)
{
    g_clear_pointer(&encoding->to_utf8, g_iconv_close);
    g_clear_pointer(&encoding->from_utf8, g_iconv_close);
    g_free(encoding);
}

bool encoding_is_utf8(const Encoding *encoding)
{
    return encoding->is_utf8;
}

/* -1 if it has no such character. */
static int byte_of(const Encoding *encoding, gunichar character)
{
    if (character < FIRST_HIGH_BYTE) {
        return (int)character;
    }
    for (int i = HIGH_BYTES - 1; i >= 0; i--) {
        if (encoding->characters[i] == character) {
            return FIRST_HIGH_BYTE + i;
        }
    }
    return -1;
}

bool encoding_has_character(const Encoding *encoding, gunichar character)
{
    return byte_of(encoding, character) >= 0;
}

bool encoding_to_utf8(Encoding *encoding, const char *text, size_t length, GString *result)
{
    if (encoding->to_utf8 != NULL) {
        return run_iconv(encoding->to_utf8, text, length, result);
    }
    g_string_truncate(result, 0);
    if (encoding->is_utf8) {
        g_string_append_len(result, text, (gssize)length);
        return g_utf8_validate_len(text, length, NULL);
    }
    for (size_t i = 0; i < length; i++) {
        const unsigned char byte = (unsigned char)text[i];
        if (byte < FIRST_HIGH_BYTE) {
            g_string_append_c(result, text[i]);
        } else if (encoding->characters[byte - FIRST_HIGH_BYTE] != 0) {
            g_string_append_unichar(result, encoding->characters[byte - FIRST_HIGH_BYTE]);
        } else {
            return false;
        }
    }
    return true;
}

bool encoding_from_utf8(Encoding *encoding, const char *text, size_t length, GString *result)
{
    if (encoding->is_utf8) {
        return encoding_to_utf8(encoding, text, length, result);
    }
    if (!g_utf8_validate_len(text, length, NULL)) {
        return false;
    }
    if (encoding->from_utf8 != NULL) {
        return run_iconv(encoding->from_utf8, text, length, result);
    }
    g_string_truncate(result, 0);
    for (const char *at = text; at < text + length; at = g_utf8_next_char(at)) {
        const int byte = byte_of(encoding, g_utf8_get_char(at));
        if (byte < 0) {
            return false;
        }
        g_string_append_c(result, (char)byte);
    }
    return true;
}

bool encoding_is_ascii(const char *text, size_t length)
{
    uint64_t bits = 0;
    size_t i = 0;

    for (; i + sizeof(bits) <= length; i += sizeof(bits)) {
        uint64_t word;
        memcpy(&word, text + i, sizeof(word));
        bits |= word;
    }
    for (; i < length; i++) {
        bits |= (unsigned char)text[i];
    }
    return (bits & UINT64_C(0x8080808080808080)) == 0;
}
