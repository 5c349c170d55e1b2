#include "base/address_space.h"

#include <malloc.h>
#include <sys/resource.h>

enum {
    LIMITED_ARENAS = 2
};

size_t address_space_limit_bytes(void)
{
    struct rlimit limit;

    return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? limit.rlim_cur : SIZE_MAX;
}

void address_space_economise(void)
{
    if (address_space_limit_bytes() != SIZE_MAX) {
        mallopt(M_ARENA_MAX, LIMITED_ARENAS);
    }
}
