#include "capture/common/server_version.h"

int server_minor_to_update_to(int version)
{
    static const int august_2025[] = {140019, 150014, 160010, 170006};

    for (size_t i = 0; i < G_N_ELEMENTS(august_2025); i++) {
        if (version / 10000 == august_2025[i] / 10000 && version < august_2025[i]) {
            return august_2025[i] % 10000;
        }
    }
    return 0;
}

bool server_version_check(int version, GError **error)
{
    const int major = version / 10000;
    const int minor = version % 10000;
    const int may_2025 = server_minor_to_update_to(version) - 1;

    if (minor >= may_2025) {
        return true;
    }
    error_set(error, ERROR_PROBLEM, "PostgreSQL %d.%d has bugs in logical decoding that lose changes without an error",
              major, minor);
    error_hint(error, "update the source to %d.%d or later", major, server_minor_to_update_to(version));
    return error_hint(error, "if spokes have already got changes from it, then run: trailhub verify --repair");
}
