/* Debezium's records, and their keys. */
#include "tests/fuzz/feed.h"

#define SOURCE "'source':{'db':'D','schema':'S','table':'T','scn':'8','commit_scn':'9','ts_ms':1,'snapshot':'false'}"
#define CHANGE(op, images) "{'op':'" op "'," images "," SOURCE ",'transaction':{'id':'0A:9','total_order':1}}"
#define TYPED(field, value)                                                                                   \
    "{'schema':{'fields':[{'field':'after','fields':[{'field':'A'," field "}]},{'field':'source','fields':[{" \
    "'field':'snapshot','default':'false'}]}]},'payload':" CHANGE("c", "'after':{'A':" value "}") "}"
#define FROM(type) ",'parameters':{'__debezium.source.column.type':'" type "','__debezium.source.column.length':'9'}"

void fuzz_seed(GPtrArray *seeds)
{
    const char *const records[] = {
        "{'status':'BEGIN','id':'0a'} {'status':'END','id':'0a','event_count':1,'ts_ms':2} {'ts_ms':3} null",
        "{'ddl':'drop table t'," SOURCE "}" CHANGE("t", "'after':null"),
        CHANGE("u", "'before':{'A':'__debezium_unavailable_value'},'after':{'A':{'scale':2,'value':'/"
                    "j4='},'B':'AA=='}") "\t{'schema':{},'payload':{'B':1}}",
        CHANGE("r",
               "'after':{'A':{'year':2020,'month':1,'day':2,'nanos':3,'offsetSeconds':60},'B':{'years':1,'days':2}}"),
        TYPED("'type':'bytes','name':'org.apache.kafka.connect.data.Decimal','parameters':{'scale':'2','connect."
              "decimal.precision':'9'}",
              "'EjRWeJCrze8SNA=='"),
        TYPED("'name':'io.debezium.time.Timestamp'" FROM("DATE"), "-62135596801000"),
        TYPED("'name':'io.debezium.time.ZonedTimestamp'", "'2020-01-02T03:04:05.6-08:00'"),
        TYPED("'name':'io.debezium.time.Interval'", "'P1Y2M3DT4H5M6.7S'"),
        TYPED("'type':'string','optional':true,'default':'00ff01'" FROM("RAW"), "'00ff01'"),
        NULL};

    feed_add_seeds(seeds, records);
}

void fuzz_one(Cursor input)
{
    feed_fuzz(PB__FEED_FORMAT__DEBEZIUM, input);
}
