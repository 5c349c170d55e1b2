#include "base/drop_root.h"

#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ACCOUNT_BYTES = 16 << 10
};

bool drop_root_to_owner(const char *directory, GError **error)
{
    struct stat status;
    struct passwd entry;
    struct passwd *account = NULL;
    char texts[ACCOUNT_BYTES];

    if (geteuid() != 0 || stat(directory, &status) != 0 || status.st_uid == 0 ||
        getpwuid_r(status.st_uid, &entry, texts, sizeof texts, &account) != 0 || account == NULL) {
        return true;
    }
    if (initgroups(account->pw_name, account->pw_gid) != 0 || setgid(account->pw_gid) != 0 ||
        setuid(account->pw_uid) != 0) {
        error_from_errno(error, "%s belongs to %s, and root cannot become that user", directory, account->pw_name);
        return error_hint(error, "run trailhub as %s", account->pw_name);
    }
    if (access(directory, X_OK) != 0) {
        error_from_errno(error, "trailhub acts as %s, who owns %s but cannot enter it", account->pw_name, directory);
        return error_hint(error, "move the directory to a place that this user can reach, or make root its owner");
    }
    /* libpq looks for passwords and certificates there, and fails on a directory that it may not enter. */
    g_setenv("HOME", account->pw_dir, TRUE);
    return true;
}
