import math

import numpy as np
import pytest

from steadfit import InputError, SteadfitWarning
from steadfit._data.encoding import Encoding
from steadfit._fitting.threats import resolve_threat
from steadfit._threat import no_limits, parse_tolerance


def threat_of(*words, norm="linf", at_most=None, limits=None):
    limits = no_limits(len(words)) if limits is None else limits
    return resolve_threat(list(words), norm, Encoding(len(words)), at_most, limits)


@pytest.mark.parametrize(
    ("words", "printed", "low", "high"),
    [
        (0.5, "0.5", -10.5, -9.5),
        ("2%", "2%", -10.2, -9.8),
        (" ± 2 % + 0.5", "2%+0.5", -10.7, -9.3),
        ("5e-1+2%", "2%+0.5", -10.7, -9.3),
        ("+/-1e+0", "1", -11, -9),
        ("UP 20%", "up 20%", -10, -8),
        ("up\N{NO-BREAK SPACE}5", "up 5", -10, -5),
        ("Down20％", "down 20%", -12, -10),
        ("down 5", "down 5", -15, -10),
        ("up 50", "up 50", -10, 3),
        ("up 0", "0", -10, -10),
        ("Any", "any", -40, 3),
    ],
)
def test_words_give_their_interval_and_print_back(words, printed, low, high):
    threat = threat_of(words, limits=np.array([[-40.0], [3.0]]))
    assert np.ravel(threat.ends(np.array([[-10.0]]))) == pytest.approx([low, high])
    assert str(threat.tolerance(0)) == printed


@pytest.mark.parametrize(
    "words",
    ["", "-5", "2,5%", "1 5", "2%+3%", "1+2", "up", "up any", "5 kg", "nan", "1e999", None, -1],
)
def test_other_words_are_refused_with_the_forms(words):
    with pytest.raises(InputError, match='"down 20%"'):
        parse_tolerance(words)


def test_a_plus_means_both_ways_and_says_so():
    with pytest.warns(SteadfitWarning, match='"up 5"'):
        assert parse_tolerance("+5") == parse_tolerance(5)


@pytest.mark.parametrize(
    ("words", "options", "message"),
    [
        ("any", {}, "both limits of 'x0'"),
        ("any", {"limits": np.array([[0], [math.inf]])}, "limits of 'x0'"),
        ("2%", {"norm": "l2"}, 'needs norm="linf"'),
        (1, {"norm": "l1", "at_most": 1}, 'at_most needs norm="linf"'),
        *[(1, {"at_most": k}, "whole number") for k in (0, 1.5, True, "2", math.inf)],
    ],
)
def test_impossible_threats_are_refused(words, options, message):
    with pytest.raises(InputError, match=message):
        threat_of(words, **options)


def test_a_cell_beyond_the_limits_goes_no_further_and_an_empty_one_stays():
    threat = threat_of(5, limits=np.array([[0.0], [100.0]]))
    ends = np.hstack(threat.ends(np.array([[150.0], [-2.0], [np.nan]])))
    np.testing.assert_array_equal(ends, [[145, 150], [-2, 3], [np.nan, np.nan]])


def test_only_fixed_radii_are_a_ball():
    limits = np.array([[-np.inf, 0], [np.inf, 1]])
    assert threat_of(1, "2", at_most=2).is_ball
    assert threat_of(1, 0, limits=limits).is_ball
    assert not threat_of(1, 2, limits=limits).is_ball
    assert not threat_of(1, 2, at_most=1).is_ball
    assert not threat_of(1, "up 2").is_ball


@pytest.mark.parametrize(("multiple", "words"), [(2, "2, up 4%+6, any"), (0, "0, 0, any")])
def test_scaling_leaves_any_as_it_is(multiple, words):
    threat = threat_of(1, "up 2%+3", "any", limits=np.outer([0, 9], np.ones(3))).scaled(multiple)
    assert ", ".join(str(threat.tolerance(column)) for column in range(3)) == words
