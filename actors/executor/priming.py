"""A short warm-up for CPython 3.14, which has no setting for one. Standard library only.

Each loop's back edge is followed by a counter that starts at 4,095. Priming lowers it before the program
runs, as PYTHON_JIT_STRESS does on 3.15. Side exits, and loops whose trace was invalidated, still take the
full count.
"""

import ctypes
import re
import struct
import types
from opcode import opmap

BACKOFF_BITS, FIRST_BACKOFF, FIRST_COUNT = 4, 12, 4095
COUNTER = struct.Struct("=H")
FRESH_COUNTER = COUNTER.pack(FIRST_COUNT << BACKOFF_BITS | FIRST_BACKOFF)
BACK_EDGE = re.compile(
    re.escape(bytes([opmap["JUMP_BACKWARD"]])) + b"." + re.escape(FRESH_COUNTER), re.DOTALL
)


def prime(code: types.CodeType, warmup: int) -> None:
    """Only a counter that holds exactly the expected value is overwritten."""
    lowered = COUNTER.pack((warmup - 1) << BACKOFF_BITS | FIRST_BACKOFF)
    instructions = id(code) + types.CodeType.__basicsize__
    for edge in BACK_EDGE.finditer(ctypes.string_at(instructions, len(code.co_code))):
        if edge.start() % 2 == 0:
            ctypes.memmove(instructions + edge.end() - COUNTER.size, lowered, COUNTER.size)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            prime(constant, warmup)
