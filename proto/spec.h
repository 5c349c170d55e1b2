/* The part of the configuration that a capture needs, in the form in which the hub sends it. It has no DSN. */
#pragma once

#include "config/config.h"
#include "proto/plan.pb-c.h"

Pb__Spec *spec_from_config(const Config *config, const ConfigSource *source);
