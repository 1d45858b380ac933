"""Finds the labelled codes, such as -9 "Refused", that stand for no answer.

The words of a label are never read, since they may be any in any language. A code is judged by
where it lies: negative in a column that otherwise is not, or detached from the scale. The scale
starts as the values that have no label, and takes in the labelled codes next to it, one at a time.
"""

import itertools
import re
from collections.abc import Collection, Sequence

from discrim.core.labels import as_number, label_text, numbers_among

# Surveys keep the last codes of a field for non-answers: 7 to 9, 95 to 99, 77 and 888.
_RESERVED_CODE = re.compile(r"[7-9]|9+[5-9]|([5-8])\1+")
# Alone, a 7 is likelier to be the top of a scale. So is any single digit, if the foot has a label.
_LEAST_LAST_RESERVED = 8
_LARGEST_DIGIT = 9
# A reserved code is detached if the jump to it is this many times the scale's widest step.
_RESERVED_JUMP_STEPS = 2
# The answers may stop well short of a labelled end, as on a thermometer from 0 to 100. So an end
# is detached only beyond this many lengths of the scale, where any other code is beyond one.
_END_JUMP_LENGTHS = 3
# Fewer values than this have no length by which to judge a jump.
_LEAST_SCALE_VALUES = 3


def codes_off_the_scale(labelled: Collection[str], used: Collection[str]) -> list[str]:
    """Return those of a column's `labelled` codes that are gaps, given the codes that it holds.

    >>> codes_off_the_scale(["-2", "0", "100", "999"], ["-2", "40", "55", "60", "999"])
    ['-2', '999']
    """
    codes = sorted(set(numbers_among(labelled)))
    plain = sorted(set(numbers_among(used)).difference(codes))
    if min(plain, default=0) >= 0:
        codes = _without_stray_negatives(codes, plain)
    if len(plain) >= _LEAST_SCALE_VALUES:
        scale = _measured_scale(codes, plain)
    else:
        scale = _labelled_scale(sorted([*codes, *plain]))
    if len(scale) < 2:  # There is no scale to lie off.
        return []
    return [
        code
        for code in labelled
        if (value := as_number(code)) is not None and not scale[0] <= value <= scale[-1]
    ]


def _without_stray_negatives(codes: Sequence[float], plain: Sequence[float]) -> list[float]:
    """Return the sorted codes less the negative ones, unless those are one arm of a scale.

    They are if they mirror the positive codes, as in -2, -1, 0, 1, 2, and no answer lies beyond.
    """
    negative = [-code for code in reversed(codes) if code < 0]
    positive = [code for code in codes if code > 0]
    pairs = zip(negative, positive, strict=False)
    arm = [size for size, _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)]
    if len(arm) > 1 and _is_reserved_past([0, *arm[:-1]], arm[-1:]):  # As are -9 and 9.
        arm.pop()
    end = max(arm, default=0)
    is_bipolar = max(plain, default=0) <= end and _are_reserved(positive[len(arm) :])
    # In -3, -2, -1, 1, 2 the negative codes run on past the mirror, and so are no arm.
    lowest = -end if is_bipolar and end + 1 not in negative else 0
    return [code for code in codes if code >= lowest]


def _are_reserved(codes: Sequence[float]) -> bool:
    return all(_RESERVED_CODE.fullmatch(label_text(code)) for code in codes)


def _measured_scale(codes: Sequence[float], plain: Sequence[float]) -> list[float]:
    """Return the sorted values of a scale on which the values `plain` have no label."""
    scale = sorted([*plain, *(code for code in codes if plain[0] < code < plain[-1])])
    below = [code for code in reversed(codes) if code < plain[0]]
    above = [code for code in codes if code > plain[-1]]
    if below and above and _are_ends(below[0], above[0], scale):
        scale = [below.pop(0), *scale, above.pop(0)]
    scale = _extended(scale, above)
    return _mirrored(_extended(_mirrored(scale), [-code for code in below]))


def _are_ends(low: float, high: float, scale: Sequence[float]) -> bool:
    """Tell whether the nearest labelled codes below and above the answers are a scale's ends."""
    if high > _LARGEST_DIGIT and _is_reserved_past(scale, [high]):
        return False
    is_low_end = low in (0, 1, -high) or not _is_far(low, scale)
    return is_low_end and high - scale[-1] <= _END_JUMP_LENGTHS * (scale[-1] - low)


def _extended(scale: Sequence[float], codes: Sequence[float]) -> list[float]:
    """Return the scale with the higher `codes` added in order, up to the first detached one."""
    longer = list(scale)
    for index, code in enumerate(codes):
        if _is_far(code, longer) or _is_reserved_past(longer, codes[index:]):
            break
        longer.append(code)
    return longer


def _mirrored(scale: Sequence[float]) -> list[float]:
    return [-value for value in reversed(scale)]


def _labelled_scale(codes: Sequence[float]) -> list[float]:
    """Return the sorted codes of the answers, in a column whose values nearly all have labels.

    Categories may be numbered anyhow, as 1, 2, 3, 11, 12, 13. So a far code is detached only from
    an unbroken run that has more codes than follow it.
    """
    for index in range(2, len(codes)):
        scale = list(codes[:index])
        rest = codes[index:]
        is_run = scale[-1] - scale[0] == index - 1
        if is_run and len(rest) < index and _is_far(rest[0], scale):
            return scale
        if (is_run or rest[0] > _LARGEST_DIGIT) and _is_reserved_past(scale, rest):
            return scale
    return list(codes)


def _is_far(code: float, scale: Sequence[float]) -> bool:
    """Tell whether a code lies further from a sorted scale than the scale is long."""
    distance = max(code - scale[-1], scale[0] - code)
    return len(scale) >= _LEAST_SCALE_VALUES and distance > scale[-1] - scale[0]


def _is_reserved_past(scale: Sequence[float], codes: Sequence[float]) -> bool:
    """Tell whether the sorted `codes` are all reserved, and begin after a jump in the scale."""
    if not _are_reserved(codes) or codes[-1] < _LEAST_LAST_RESERVED:
        return False
    widest_step = max(upper - lower for lower, upper in itertools.pairwise(scale))
    return codes[0] - scale[-1] >= _RESERVED_JUMP_STEPS * widest_step
