#include "hub/net/connection_limit.h"

#include "tests/unit/proto/notation.h"

typedef struct {
    const char *name; /* its first letter is its address */
    LimitEntry *place;
} Guest;

static Loop *loop;
static ConnectionLimit *limit;
static GString *expelled;
static Guest guests[16];
static size_t guest_count;

static void expel(void *context, const GError *cause)
{
    Guest *guest = context;

    g_string_append(next_word(expelled), guest->name);
    connection_limit_leave(guest->place);
    if (strstr(cause->message, "too long") != NULL && guest == &guests[guest_count - 1]) {
        loop_quit(loop);
    }
}

static void set_up(void)
{
    loop = loop_new();
    limit = connection_limit_new(loop, 3, 20, expel);
    expelled = g_string_new(NULL);
}

static void tear_down(void)
{
    connection_limit_free(limit);
    loop_free(loop);
    g_string_free(expelled, TRUE);
}

TestSuite(connection_limit, .init = set_up, .fini = tear_down);

static void enter(const char *names)
{
    g_auto(GStrv) each = g_strsplit(names, " ", -1);

    for (char **name = each; *name != NULL; name++) {
        Guest *guest = &guests[guest_count++];
        *guest = (Guest){g_intern_string(*name), connection_limit_enter(limit, (char[]){**name, '\0'}, guest)};
    }
}

Test(connection_limit, has_the_oldest_give_way)
{
    enter("a1 b1 c1 d1 e1");
    assert_text(expelled->str, "a1 b1");
}

Test(connection_limit, lets_a_flood_from_one_address_displace_only_itself)
{
    enter("a1 f1 f2 f3 f4 f5");
    assert_text(expelled->str, "f1 f2 f3");
}

Test(connection_limit, gives_the_place_of_one_that_has_left_to_the_next)
{
    enter("a1 a2 a3");
    connection_limit_leave(guests[1].place);
    enter("a4");
    assert_text(expelled->str, "");
}

Test(connection_limit, expels_those_that_outstay_their_time)
{
    enter("a1 b1 c1");
    connection_limit_leave(guests[0].place);
    loop_run(loop);
    assert_text(expelled->str, "b1 c1");
}
