/* Protobuf messages on the heap. A message that is built here owns its strings and parts, as an unpacked one does. */
#pragma once

#include "base/error.h"
#include "proto/definition.pb-c.h"
#include "proto/feed.pb-c.h"
#include "proto/position.h"
#include "proto/protocol.pb-c.h"

/* A table that is made or unpacked here always has `routing`, `on_source` and `change`. One on the stack would not. */
#undef PB__TABLE__INIT

/* An empty message: MESSAGE_NEW(table) is a Pb__Table. */
#define MESSAGE_NEW(name) message_new(&pb__##name##__descriptor)

/* Adds `item` to a repeated field, which takes it over. */
#define MESSAGE_APPEND(message, field, item)                                                               \
    ((message)->field = g_realloc_n((message)->field, (message)->n_##field + 1, sizeof(__typeof__(item))), \
     (message)->field[(message)->n_##field++] = (item))

void *message_new(const ProtobufCMessageDescriptor *descriptor);
/* Accepts NULL. */
void message_free(void *message);
void *message_copy(const void *message);
Pb__Position *message_from_position(const Position *position);
/* Replaces a string field with `text`, which it takes over. NULL means empty. */
void message_take_text(char **field, char *text);
/* Empties a repeated string field. */
void message_clear_texts(char ***field, size_t *count);

GBytes *message_pack(const void *message);
/* Fails with ERROR_CORRUPT. */
void *message_unpack(const ProtobufCMessageDescriptor *descriptor, const void *data, size_t length, GError **error);
/* Also fails if it would take more than `memory_bytes`: two bytes of input can unpack to a hundred. */
void *message_unpack_within(const ProtobufCMessageDescriptor *descriptor, const void *data, size_t length,
                            size_t memory_bytes, GError **error);
bool message_equal(const void *left, const void *right);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Assessment, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__BucketSums, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Checkpoint, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Comparison, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Cut, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__CutRequest, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Envelope, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__FeedSettings, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Frame, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__AgentRequest, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Inventory, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Invitation, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__KeptRows, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Origin, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__NodeRecord, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__PairMessage, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Plan, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Policies, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Reply, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Report, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__ResyncTables, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__SeedLabel, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__SeedPart, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Sequences, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Table, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__SnapshotEnd, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__SnapshotStart, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Spec, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Status, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__TableComparison, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__TableDefinition, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__TokenRecord, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Verdict, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Wait, message_free)
