"""Hashing text into terms, and comparing rows of terms."""

import numpy as np

from lightcf.kernels.compiling import kernel

BASIS, PRIME = np.int64(0x4BF29CE484222325), np.int64(0x100000001B3)  # FNV-1a's, less the sign
MOST_WORDS, MOST_PAIRS = 64, 16  # of a text, and of its first words that also count two by two


@kernel
def hash_cells(bounds: np.ndarray, utf8: np.ndarray) -> np.ndarray:
    """A hash of each whole cell."""
    out = np.full(len(bounds) - 1, BASIS)
    for cell in range(len(out)):
        for byte in utf8[bounds[cell] : bounds[cell + 1]]:
            out[cell] = (out[cell] ^ byte) * PRIME
    return out


@kernel
def hash_words(bounds: np.ndarray, utf8: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each cell's terms start, and their hashes. The text is in lower case, with its accents decomposed.

    Accents are dropped. In scripts that are written without spaces, each character is a word.
    """
    starts, out = np.zeros(len(bounds), np.int64), np.empty((len(bounds) - 1) * (MOST_WORDS + MOST_PAIRS), np.int64)
    for cell in range(len(bounds) - 1):
        count, words, place, end = starts[cell], 0, bounds[cell], bounds[cell + 1]
        word = previous = BASIS
        while place <= end and words < MOST_WORDS:
            lead, following = utf8[place] if place < end else 32, utf8[place + 1] if place + 1 < end else 0
            size = 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)
            is_mark = lead in (0xC2, 0xE2) or (lead == 0xE3 and following == 0x80)  # such as dashes and quotes
            is_letter = 97 <= lead <= 122 or 48 <= lead <= 57 or (lead >= 0xC0 and not is_mark)
            if is_letter and lead not in (0xCC, 0xCD):
                for byte in utf8[place : place + size]:
                    word = (word ^ byte) * PRIME
            if word != BASIS and (not is_letter or lead >= 0xE3 or (lead == 0xE0 and following >= 0xB8)):
                out[count], out[count + (words < MOST_PAIRS)] = previous * PRIME + word, word
                count, words, previous, word = count + 1 + (words < MOST_PAIRS), words + 1, word, BASIS
            place += size
        starts[cell + 1] = count
    return starts, out[: starts[-1]]


@kernel
def pair_dots(
    start: int,
    stop: int,
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    width: int,
    sources: np.ndarray,
    targets: np.ndarray,
    out: np.ndarray,
) -> None:
    """The product of a CSR matrix's row `sources[n]` with each of its rows `targets[n]`. It is 0 for row -1."""
    dense = np.zeros(width, np.float32)
    for row in range(start, stop):
        own = slice(starts[sources[row]], starts[sources[row] + 1])
        dense[columns[own]] = values[own]
        for place, target in enumerate(targets[row]):
            total = np.float32(0)
            if target >= 0:
                for entry in range(np.uint64(starts[target]), np.uint64(starts[target + 1])):
                    total += values[entry] * dense[np.uint32(columns[entry])]
            out[row, place] = total
        dense[columns[own]] = 0
