# Run with: PYTHON_JIT=1 python replaced_slot.py
WARMUP = 4002  # iterations before the JIT compiles a loop
seen = []
class C:
    __slots__ = 'x'
    def __init__(self):
        self.x = 0
obj = C()
def main():
    for i in range(2 * WARMUP):
        seen.append(obj.x)
        if i == WARMUP:
            C.__mro__[0].x = 1
main()
print(seen[-1])
