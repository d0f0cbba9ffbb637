"""How kernels are compiled, and their operations on bits."""

from collections.abc import Callable
from typing import Any

from numba import njit
from numpy import int64, uint64

_EVERY_OTHER, _PAIRS = uint64(0x5555555555555555), uint64(0x3333333333333333)
_NIBBLES, _BYTES = uint64(0x0F0F0F0F0F0F0F0F), uint64(0x0101010101010101)


def kernel(*, reorder: bool = False) -> Callable[[Callable], Callable]:
    """Compile a serial function that releases the GIL.

    Serial, because numba's own threads do not survive a fork or two callers.
    ``reorder`` lets sums and maxima be regrouped, which is what vectorises them;
    it assumes finite input.
    """
    flags = {"contract", "reassoc", "nsz", "nnan"} if reorder else {"contract"}
    options: dict[str, Any] = dict(nogil=True, error_model="numpy", fastmath=flags)
    options["forceinline"] = True  # a call costs as much as a short signal's loop

    def compile_lazily(function: Callable) -> Callable:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # no folder is writable: compile in each process
            return njit(**options)(function)

    return compile_lazily


@kernel()
def count_bits(word: uint64) -> Any:
    """Count the set bits; the compiler knows this idiom, and emits one instruction."""
    word -= (word >> uint64(1)) & _EVERY_OTHER
    word = (word & _PAIRS) + ((word >> uint64(2)) & _PAIRS)
    word = (word + (word >> uint64(4))) & _NIBBLES
    return int64((word * _BYTES) >> uint64(56))


@kernel()
def lowest_bit(word: uint64) -> int:
    """Give the position of the lowest set bit."""
    return count_bits(~word & (word - uint64(1)))
