#include "base/resource_limits.h"
