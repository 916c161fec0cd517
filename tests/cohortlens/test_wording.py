from cohortlens.wording import counted, first_few, listed, some_of, unused_name


def test_counts_and_lists_read_as_english():
    assert [counted(count, "pair") for count in (0, 1, 1200)] == ["0 pairs", "1 pair", "1,200 pairs"]
    assert [listed("abc"[:size]) for size in range(4)] == ["", "a", "a and b", "a, b and c"]


def test_a_shortened_list_shows_that_it_is():
    assert (some_of("abc", most=3), some_of("abcd", most=3)) == ("a, b and c", "a, b and 2 more")
    assert (first_few("ab", most=2), first_few("abc", most=2)) == ("a, b", "a, b, …")


def test_no_name_is_given_twice():
    taken = set()
    assert [unused_name(name, taken) for name in ("a", "a (2)", "a")] == ["a", "a (2)", "a (3)"]
