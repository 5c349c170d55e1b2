/* The part of the configuration that a spoke gets from the hub. It has no DSN, no rule and no vars. */
#pragma once

#include "config/config.h"

Pb__Welcome *spoke_welcome_from_config(const Config *config, const ConfigSpoke *spoke);
