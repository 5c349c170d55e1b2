#include "base/file_limit.h"
