#include "routing/follow/follow_filter.h"

FollowFilter follow_filter_new(size_t spoke_count)
{
    return (FollowFilter){(uint32_t)spoke_count, g_new0(uint8_t, spoke_count),
                          .found = g_new(uint32_t, spoke_count + 1)};
}

void follow_filter_clear(FollowFilter *filter)
{
    g_free(filter->kinds);
    g_free(filter->found);
}

SpokeSet follow_filter_apply(FollowFilter *filter, SpokeSet by_rule)
{
    uint32_t kept = 0;

    if (filter->needed_kinds == 0) {
        return by_rule;
    }
    for (uint32_t i = 0; i < filter->found_count; i++) {
        const uint32_t spoke = filter->found[i];

        filter->found[kept] = spoke;
        kept += filter->kinds[spoke] == filter->needed_kinds &&
                (by_rule.count == filter->spoke_count || spoke_set_has(by_rule, spoke));
        filter->kinds[spoke] = 0;
    }
    filter->found_count = filter->needed_kinds = 0;
    return spoke_set_sort(filter->found, kept);
}
