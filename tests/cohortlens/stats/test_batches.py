import pytest

from cohortlens.errors import InputError
from cohortlens.stats.batches import in_batches


def limited_to(most, error):
    def take(part):
        if part.stop - part.start > most:
            raise error
        return list(range(part.start, part.stop))

    return take


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("MPS backend out of memory")])
def test_batches_halve_until_they_fit_and_miss_nothing(error):
    assert list(in_batches(limited_to(5, error), 18, size=16)) == [
        list(range(at, min(at + 4, 18))) for at in range(0, 18, 4)
    ]


def test_other_errors_pass_and_no_room_at_all_is_explained():
    with pytest.raises(RuntimeError, match="shape"):
        list(in_batches(limited_to(5, RuntimeError("wrong shape")), 18, size=16))
    with pytest.raises(InputError, match="--device cpu"):
        list(in_batches(limited_to(0, MemoryError()), 18, size=16))
