#include "hub/net/connection_limit.h"

#include "tests/unit/proto/notation.h"

typedef struct {
    const char *name; /* its first letter is its address */
    LimitEntry *entry;
} TestPeer;

static Loop *loop;
static ConnectionLimit *limit;
static GString *closed;
static TestPeer peers[16];
static size_t peer_count;

static void close_peer(void *context, const GError *cause)
{
    TestPeer *peer = context;

    g_string_append(next_word(closed), peer->name);
    connection_limit_leave(peer->entry);
    if (strstr(cause->message, "too long") != NULL && peer == &peers[peer_count - 1]) {
        loop_quit(loop);
    }
}

static void set_up(void)
{
    loop = loop_new();
    limit = connection_limit_new(loop, 3, 20, close_peer);
    closed = g_string_new(NULL);
}

static void tear_down(void)
{
    connection_limit_free(limit);
    loop_free(loop);
    g_string_free(closed, TRUE);
}

TestSuite(connection_limit, .init = set_up, .fini = tear_down);

static void enter(const char *names)
{
    g_auto(GStrv) each = g_strsplit(names, " ", -1);

    for (char **name = each; *name != NULL; name++) {
        TestPeer *peer = &peers[peer_count++];
        *peer = (TestPeer){g_intern_string(*name), connection_limit_enter(limit, (char[]){**name, '\0'}, peer)};
    }
}

Test(connection_limit, closes_the_oldest_to_make_room)
{
    enter("a1 b1 c1 d1 e1");
    assert_text(closed->str, "a1 b1");
}

Test(connection_limit, lets_a_flood_from_one_address_displace_only_itself)
{
    enter("a1 f1 f2 f3 f4 f5");
    assert_text(closed->str, "f1 f2 f3");
}

Test(connection_limit, does_not_count_one_that_has_left)
{
    enter("a1 a2 a3");
    connection_limit_leave(peers[1].entry);
    enter("a4");
    assert_text(closed->str, "");
}

Test(connection_limit, closes_those_that_take_too_long)
{
    enter("a1 b1 c1");
    connection_limit_leave(peers[0].entry);
    loop_run(loop);
    assert_text(closed->str, "b1 c1");
}
