/* Lengths of time, for people to read. */
#pragma once

/* Such as "0.3 s", "12 s", "4 min" or "2.5 h". */
char *duration_format(double seconds);
