import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rag_runtime.store.id_ranges import IdRanges

RANGES = st.lists(st.tuples(st.integers(0, 60), st.integers(0, 12)), max_size=8)
HIGH = 2**62  # where a float would round


def both(ranges):
    firsts, lengths = np.array(ranges, np.int64).reshape(-1, 2).T
    ids = {HIGH + first + step for first, length in ranges for step in range(length)}
    return IdRanges.covering(HIGH + firsts, HIGH + firsts + lengths), ids


@given(RANGES, RANGES)
def test_runs_behave_as_sets_do(first, second):
    (runs, ids), (other_runs, other_ids) = both(first), both(second)
    probes = HIGH + np.arange(-1, 75)
    assert (runs.ids().tolist(), len(runs)) == (sorted(ids), len(ids))
    assert runs.holds(probes).tolist() == [probe in ids for probe in probes.tolist()]
    assert runs.count_below(probes).tolist() == [sum(one < probe for one in ids) for probe in probes.tolist()]
    assert runs.without(other_runs).ids().tolist() == sorted(ids - other_ids)
    assert runs.between(other_runs.firsts, other_runs.stops).tolist() == sorted(ids & other_ids)
    assert [one for batch in runs.batches(5) for one in batch.tolist()] == sorted(ids)
