"""Cut bytes where their content says to, so that an edit changes only the pieces it touches."""

from bisect import bisect_left

import numpy as np

from wellkept import limits

_WINDOW = 8
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_BLOCK = limits.MIB


def cut(data: bytes) -> list[bytes]:
    # Pieces grow with the square root of the whole, which keeps both them and their list short.
    usual = max(256, 1 << len(data).bit_length() // 2)
    if len(data) <= 4 * usual:
        return [data]
    places = _places(data, usual)
    pieces, start = [], 0
    while start < len(data):
        stop = places[bisect_left(places, min(start + usual // 2, len(data)))]
        stop = min(stop, start + 8 * usual)
        pieces.append(data[start:stop])
        start = stop
    return pieces


def _places(data: bytes, apart: int) -> list[int]:
    """The end, and before it each place whose last few bytes have a rare hash."""
    windows = np.ndarray(len(data) - _WINDOW + 1, "<u8", data, strides=(1,))
    rare = np.uint64(2**64 // apart)
    places: list[int] = []
    for start in range(0, len(windows), _BLOCK):
        # Inverted, so that a run of zeros is not a place at every byte.
        hashes = ~(windows[start : start + _BLOCK] * _MIXER)
        places += (np.flatnonzero(hashes < rare) + start + _WINDOW).tolist()
    return [*places, len(data)]
