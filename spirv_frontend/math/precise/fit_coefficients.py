#!/usr/bin/python3
"""Prints coefficients.h: the polynomials and constants of the precise functions. Needs mpmath.

    spirv_frontend/math/precise/fit_coefficients.py | clang-format-19 > .../coefficients.h

Each polynomial is a weighted minimax fit, found by Remez's exchange algorithm on a grid of
Chebyshev points. The weight turns the polynomial's error into the relative error of the function
that is built from it. The degree is the lowest at which that error is within the fit's tolerance.
"""

import itertools
import struct
from typing import Any, Callable, NamedTuple

import mpmath  # type: ignore
from mpmath import mp, mpf

Number = Any
Function = Callable[[Number], Number]

GRID_POINTS = 400
EXCHANGES = 10
FLOAT_DIGITS, DOUBLE_DIGITS = 24, 53
TWO_OVER_PI_WORDS = 38


class Fit(NamedTuple):
    name: str
    meaning: str
    target: Function
    weight: Function
    low: float
    high: float
    # In units of 2^-24 for floats, and of 2^-53 for doubles.
    tolerances: tuple[float, float] = (0.3, 0.3)
    # Where the interval ends for floats, if that is sooner.
    high_for_floats: float | None = None


def odd_series(name: str, function: str, limit: float) -> Fit:
    f = getattr(mpmath, function)
    return Fit(name, f"{function}(x) = x + x^3 P(x^2) for |x| <= {limit}",
               lambda z: (f(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
               lambda z: z * mp.sqrt(z) / f(mp.sqrt(z)), 0, limit**2, (0.4, 0.4))


def scaled_erfc(t: Number) -> Number:
    x = 2 * (1 + t) / (1 - t)
    return mp.erfc(x) * mp.exp(x * x) * (x + 2)


def stirling_remainder(w: Number) -> Number:
    x = 1 / mp.sqrt(w)
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


FITS = [
    Fit("kExp", "e^x = 1 + x + x^2 P(x) for |x| <= 0.35",
        lambda x: (mp.expm1(x) - x) / x**2, lambda x: x**2 / mp.expm1(x), -0.35, 0.35),
    Fit("kLog", "log(1 + x) = x + x^2 P(x) for x in [-0.25, 0.5]",
        lambda x: (mp.log1p(x) - x) / x**2, lambda x: x**2 / mp.log1p(x), -0.25, 0.5),
    Fit("kTwiceAtanh", "2 atanh(x) = 2 x + 2/3 x^3 + x^5 P(x^2) for |x| <= 0.2",
        lambda z: (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2 - 2 * z / 3) / z**2,
        lambda z: z**2 / 2, 0, 0.04, (2**-6, 2**-10)),
    odd_series("kSin", "sin", 0.8),
    Fit("kCos", "cos(x) = 1 + x^2 P(x^2) for |x| <= 0.8",
        lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, lambda z: z / mp.cos(mp.sqrt(z)), 0, 0.64),
    odd_series("kAsin", "asin", 0.5),
    odd_series("kAtan", "atan", 1),
    odd_series("kSinh", "sinh", 1),
    odd_series("kTanh", "tanh", 0.75),
    Fit("kErf", "erf(x) = x P(x^2) for |x| <= 1",
        lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z), lambda z: mp.sqrt(z) / mp.erf(mp.sqrt(z)),
        0, 1, (1, 1)),
    Fit("kErfTail", "erf(1 + x) = 1 - 2^P(x) for x in [0, 3], or [0, 5] for doubles",
        lambda x: mp.log(mp.erfc(1 + x), 2), lambda x: mp.log(2) * mp.erfc(1 + x) / mp.erf(1 + x),
        0, 5, (4, 4), high_for_floats=3),
    Fit("kErfc", "erfc(x) = e^(-x^2) P((x - 2) / (x + 2)) / (x + 2) for x in [0.5, 28]",
        scaled_erfc, lambda t: 1 / scaled_erfc(t), -0.6, 26 / 30, (2, 2)),
    Fit("kLogGamma", "log(gamma(2 + x)) = x P(x) for |x| <= 0.5",
        lambda x: mp.loggamma(2 + x) / x, lambda x: x / mp.loggamma(2 + x), -0.5, 0.5, (1, 1)),
    Fit("kStirling",
        "log(gamma(x)) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(1 / x^2) / x for x >= 3.5",
        stirling_remainder, mp.sqrt, 0, 1 / 3.5**2, (0.5, 0.5)),
]

CONSTANTS: dict[str, Callable[[], Number]] = {
    "kLn2": lambda: mp.log(2),
    "kLog10Of2": lambda: mp.log10(2),
    "kHalfPi": lambda: mp.pi / 2,
    "kInversePi": lambda: 1 / mp.pi,
    "kTwoThirds": lambda: mpf(2) / 3,
}


class Sample(NamedTuple):
    x: Number
    value: Number
    weight: Number


def sample(fit: Fit) -> list[Sample]:
    middle, radius = mpf(fit.low + fit.high) / 2, mpf(fit.high - fit.low) / 2
    grid = [middle - radius * mp.cospi(mpf(2 * i + 1) / (2 * GRID_POINTS))
            for i in range(GRID_POINTS)]
    return [Sample(x, fit.target(x), abs(fit.weight(x))) for x in grid]


def errors_of(coefficients: list[Number], samples: list[Sample]) -> list[Number]:
    return [(mp.polyval(coefficients, s.x) - s.value) * s.weight for s in samples]


def level(reference: list[Sample]) -> tuple[list[Number], Number]:
    """The polynomial whose errors at the reference points are equal and alternate, and that error.

    No polynomial of the same degree has a smaller maximum error (de la Vallee Poussin).
    """
    powers = range(len(reference) - 2, -1, -1)
    rows = [[s.x**k for k in powers] + [(-1)**i / s.weight] for i, s in enumerate(reference)]
    *coefficients, error = mp.lu_solve(rows, [s.value for s in reference])
    return coefficients, abs(error)


def extrema(errors: list[Number], count: int) -> list[int]:
    """The indices of `count` consecutive extrema of alternating sign, with the largest."""
    runs = itertools.groupby(range(len(errors)), lambda i: bool(errors[i] > 0))
    peaks = [max(run, key=lambda i: float(abs(errors[i]))) for _, run in runs]
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def remez(samples: list[Sample], terms: int, tolerance: Number) -> list[Number]:
    """The minimax polynomial, or an empty list if it errs by more than the tolerance."""
    reference = [GRID_POINTS * (2 * i + 1) // (2 * terms + 2) for i in range(terms + 1)]
    for _ in range(EXCHANGES):
        coefficients, least_error = level([samples[i] for i in reference])
        if least_error > tolerance:
            return []
        reference = extrema(errors_of(coefficients, samples), terms + 1)
    return coefficients


def fitted(samples: list[Sample], digits: int, tolerance: float) -> tuple[str, str]:
    """The rounded coefficients as C++, and their error in units of 2^-digits."""
    unit = mpf(2)**-digits
    exact = next(filter(None, (remez(samples, n, tolerance * unit) for n in itertools.count(1))))
    rounded = [float(c) for c in exact]
    if digits == FLOAT_DIGITS:
        rounded = [struct.unpack("f", struct.pack("f", c))[0] for c in rounded]
    error = max(abs(each) for each in errors_of([mpf(c) for c in rounded], samples)) / unit
    text = ", ".join(f"{c:.9g}" if digits == FLOAT_DIGITS else repr(c) for c in rounded)
    return f"{{{text}}}", f"{float(error):.2g}"


def print_polynomials() -> None:
    for fit in FITS:
        samples = sample(fit)
        shorter = sample(fit._replace(high=fit.high_for_floats)) if fit.high_for_floats else samples
        single, single_error = fitted(shorter, FLOAT_DIGITS, fit.tolerances[0])
        double, double_error = fitted(samples, DOUBLE_DIGITS, fit.tolerances[1])
        print(f"/// {fit.meaning}.\n/// Errors: {single_error} and {double_error}.")
        print(f"inline constexpr Polynomial {fit.name}{{{single}, {double}}};\n")


def print_constants() -> None:
    for name, value in CONSTANTS.items():
        rest, parts = value(), []
        for _ in range(3):
            parts.append(float(rest))
            rest -= parts[-1]
        print(f"inline constexpr Constant {name}{{{', '.join(map(repr, parts))}}};")
    with mp.workprec(32 * TWO_OVER_PI_WORDS + 64):
        bits = int(mp.floor(mp.ldexp(2 / mp.pi, 32 * TWO_OVER_PI_WORDS)))
    words = [bits >> 32 * i & 0xffffffff for i in reversed(range(TWO_OVER_PI_WORDS))]
    print("\n/// The bits of 2 / pi after the binary point, the most significant first.")
    print(f"inline constexpr uint32_t kTwoOverPi[] = {{{', '.join(f'{w:#010x}' for w in words)}}};")


def main() -> None:
    mp.dps = 60
    print("""\
// Written by fit_coefficients.py, which states the method. A polynomial's errors are those of the
// function with the rounded coefficients and exact arithmetic: relative, in units of 2^-24 for
// floats and of 2^-53 for doubles.
#pragma once

#include "spirv_frontend/math/precise/toolkit.h"

namespace genvk::spirv::precise {
""")
    print_polynomials()
    print_constants()
    print("\n}  // namespace genvk::spirv::precise")


if __name__ == "__main__":
    main()
