/* GoldenGate's records. */
#include "tests/fuzz/feed.h"

#define RECORD(op, rest) "{'table':'D.S.T','op_type':'" op "','pos':'00000000010000000002'," rest "}"

void fuzz_seed(GPtrArray *seeds)
{
    const char *const records[] = {
        RECORD("U", "'op_ts':'2020-01-02 03:04:05.000006','primary_keys':['A'],'tokens':{'txind':'BEGIN','csn':'9',"
                    "'txid':'1.2.3'},'before':{'A':1},'after':{'A':2,'B':'\\u00e9','C':null}"),
        RECORD("D", "'txind':2,'before':{'a':true}") "{'table':'\\'S\\'.\\'t\\'','op_type':'T','pos':1,'txind':3}",
        "{'schema':{'fields':[{'field':'after','fields':[{'field':'A','type':'double'},{'field':'B','type':'bytes'}]}]}"
        ","
        "'payload':" RECORD("U", "'txind':1,'after':{'A':1.5E3,'B':null,'B_isMissing':true}") "}",
        NULL};

    feed_add_seeds(seeds, records);
}

void fuzz_one(Cursor input)
{
    feed_fuzz(PB__FEED_FORMAT__GOLDENGATE, input);
}
