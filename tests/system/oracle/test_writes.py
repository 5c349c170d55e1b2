"""The tests of how rows are written, on the stand-in for Oracle."""
import pytest

from system.sql_targets import test_writes as writes

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("test", [
    writes.test_tables_without_an_enforced_key_keep_their_duplicates_and_nulls,
    writes.test_keys_and_unique_values_can_be_shifted_and_exchanged,
    writes.test_a_missing_or_doubled_row_among_many_stops_the_spoke_and_is_named,
    writes.test_large_values_that_an_update_leaves_out_stay_and_wide_rows_arrive,
], ids=["no-key", "shifts", "missing", "large"])
def test_each_change_finds_exactly_its_row(rig, test):
    test(rig)
