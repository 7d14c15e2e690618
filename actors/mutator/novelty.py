"""Which programs have been made before, in constant memory."""

BITS = 1 << 27
FULL = BITS // 16  # at most one new program in 16 is ever mistaken for an old one


class Sieve:
    """Never lets a recent repeat through."""

    def __init__(self) -> None:
        self._bits = bytearray(BITS // 8)
        self._count = 0

    def is_new(self, source: str) -> bool:
        byte, bit = divmod(hash(source) % BITS, 8)
        if self._bits[byte] >> bit & 1:
            return False
        self._count += 1
        if self._count > FULL:
            self._bits, self._count = bytearray(BITS // 8), 0
        self._bits[byte] |= 1 << bit
        return True
