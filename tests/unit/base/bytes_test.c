#include "base/bytes.h"

#include <criterion/criterion.h>

Test(cursor, reads_big_endian_integers)
{
    Cursor cursor = cursor_over("\x01\x02\x03\x04\x05\x06\x07\xf8\x09\x0a\x0b\x0c\x0d\x0e\x0f", 15);

    cr_assert_eq(cursor_u8(&cursor), 0x01);
    cr_assert_eq(cursor_u16(&cursor), 0x0203);
    cr_assert_eq(cursor_u32(&cursor), 0x04050607);
    cr_assert_eq(cursor_u64(&cursor), UINT64_C(0xf8090a0b0c0d0e0f));
    cr_assert(cursor_left(&cursor) == 0 && !cursor.failed);
}

Test(cursor, yields_only_zeros_after_a_read_past_the_end)
{
    Cursor cursor = cursor_over("abc", 3);

    cr_assert_eq(cursor_u32(&cursor), 0);
    cr_assert(cursor.failed);
    cr_assert_eq(cursor_u8(&cursor), 0);
    cr_assert_eq(cursor_varint(&cursor), 0);
    cr_assert_str_empty(cursor_string(&cursor));
    cr_assert(cursor.failed);
}

Test(cursor, keeps_a_part_within_its_own_bounds)
{
    Cursor cursor = cursor_over("abc", 3);
    Cursor part = cursor_take(&cursor, 1);

    cr_assert(cursor_u16(&part) == 0 && part.failed);
    cr_assert(cursor_u8(&cursor) == 'b' && !cursor.failed);
    part = cursor_take(&cursor, UINT64_MAX);
    cr_assert(cursor.failed && part.failed && cursor_left(&part) == 0);
}

Test(cursor, needs_a_strings_terminator)
{
    Cursor cursor = cursor_over("ab\0cd", 5);

    cr_assert_str_eq(cursor_string(&cursor), "ab");
    cr_assert_not(cursor.failed);
    cr_assert_str_empty(cursor_string(&cursor));
    cr_assert(cursor.failed);
}

static void assert_varint(uint64_t value, size_t length)
{
    uint8_t bytes[VARINT_MAX_BYTES];

    cr_assert_eq(put_varint(bytes, value), bytes + length);
    cr_assert_eq(varint_size(value), length);
    Cursor whole = cursor_over(bytes, length);
    cr_assert(cursor_varint(&whole) == value && !whole.failed);
    Cursor torn = cursor_over(bytes, length - 1);
    cursor_varint(&torn);
    cr_assert(torn.failed);
}

Test(varint, grows_by_a_byte_for_each_seven_bits)
{
    assert_varint(0, 1);
    for (size_t length = 1; length < VARINT_MAX_BYTES; length++) {
        assert_varint((UINT64_C(1) << 7 * length) - 1, length);
        assert_varint(UINT64_C(1) << 7 * length, length + 1);
    }
    assert_varint(UINT64_MAX, VARINT_MAX_BYTES);
}

Test(varint, fails_past_ten_bytes)
{
    Cursor cursor = cursor_over("\x81\x81\x81\x81\x81\x81\x81\x81\x81\x81\x01", 11);

    cr_assert(cursor_varint(&cursor) == 0 && cursor.failed);
}
