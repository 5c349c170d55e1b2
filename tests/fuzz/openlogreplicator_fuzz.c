/* OpenLogReplicator's messages. */
#include "tests/fuzz/feed.h"

#define MESSAGE(payload) "{'scn':9,'tm':1700000000,'c_scn':9,'c_idx':1,'xid':'1.2.3','db':'D','payload':[" payload "]}"
#define TYPED(op, columns, images) \
    "{'op':'" op "','schema':{'owner':'S','table':'T','columns':[" columns "]}," images "}"
#define COLUMN(name, type) "{'name':'" name "','type':" type ",'nullable':true}"

void fuzz_seed(GPtrArray *seeds)
{
    const char *const records[] = {
        MESSAGE("{'op':'begin'}") MESSAGE("{'op':'commit'}") MESSAGE("{'op':'chkpt','seq':1}"),
        "{'scns':'0x0a','tms':'2020-01-02T03:04:05Z','c_scn':9,'c_idx':2,'xidn':5,'payload':[{'op':'ddl','schema':{"
        "'owner':'S','table':'T'},'sql':'drop table t'},{'op':'ddl','schema':{'table':'OBJ_1'},'sql':'x'}]}",
        MESSAGE("{'op':'u','rid':'AAA','schema':{'owner':'S','table':'T'},'before':{'A':'\\u0027','B':'2020-01-02 "
                "03:04:05 +01:00'},'after':{'A':nan,'C':'\\ud83d\\ude00','SYS_NC01$':null}}"),
        MESSAGE(TYPED("c", COLUMN("A", "'number','precision':9,'scale':2") "," COLUMN("B", "'blob'"),
                      "'after':{'A':1.5,'B':'00ff'}")),
        MESSAGE(TYPED("d", COLUMN("A", "'timestamp with time zone','length':13") "," COLUMN("B", "'date'"),
                      "'before':{'A':'2020-01-02 03:04:05.000000000 Asia/Tokyo','B':'-0044-03-15 00:00:00'}")),
        MESSAGE(TYPED("c", COLUMN("A", "'interval day to second'") "," COLUMN("B", "'interval year to month'"),
                      "'after':{'A':'-1,02:03:04.5','B':14}")),
        NULL};

    feed_add_seeds(seeds, records);
}

void fuzz_one(Cursor input)
{
    feed_fuzz(PB__FEED_FORMAT__OPENLOGREPLICATOR, input);
}
