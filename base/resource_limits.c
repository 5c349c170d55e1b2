#include "base/resource_limits.h"

#include <malloc.h>
#include <sys/resource.h>

void file_limit_raise(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

bool file_limit_check(size_t needed, const char *purpose, GError **error)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= needed) {
        return true;
    }
    error_set(error, ERROR_PROBLEM, "the limit on open files is too low: it is %zu, and %s needs %zu",
              (size_t)limit.rlim_cur, purpose, needed);
    return error_hint(
        error,
        "raise the hard limit: LimitNOFILE=%zu in a systemd unit, --ulimit nofile=%zu for a container, or "
        "`ulimit -n %zu` as root",
        needed, needed, needed);
}

size_t address_space_limit_bytes(void)
{
    struct rlimit limit;

    return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? limit.rlim_cur : SIZE_MAX;
}

void address_space_limit_malloc(void)
{
    if (address_space_limit_bytes() != SIZE_MAX) {
        mallopt(M_ARENA_MAX, 2);
    }
}
