/* How much more a disk and a trail may take. */
#pragma once

#include "base/error.h"
#include "config/config.h"

uint64_t room_floor_bytes(const char *directory, const ConfigTrail *config);
/* The free space above the floor on the disk of `directory`; negative below it. */
int64_t room_on_disk(const char *directory, const ConfigTrail *config);
/* Fails with ERROR_FULL if there is none. */
MUST_CHECK bool room_check_disk(const char *directory, const ConfigTrail *config, GError **error);

/* A trail that is purged down to this, after each room_stride_bytes() that it is given, stays within its cap. */
static inline uint64_t room_mark_bytes(const ConfigTrail *config)
{
    return config->max_bytes - config->max_bytes / 8;
}

static inline uint64_t room_stride_bytes(const ConfigTrail *config)
{
    return config->max_bytes / 16;
}
