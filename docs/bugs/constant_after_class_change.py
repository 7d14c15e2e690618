# Run with: PYTHON_JIT=1 python constant_after_class_change.py
WARMUP = 4002  # iterations before the JIT compiles a loop
seen = []
class C:
    __slots__ = ()
    x = 0
    def m(self, a, b):
        return self.x
obj = C()
def main():
    for i in range(2 * WARMUP):
        seen.append(obj.m(0, 0))
        if i == WARMUP:
            obj.__class__ = type('', (type(obj),), {'__slots__': (), 'x': 1})
main()
print(seen[-1])
