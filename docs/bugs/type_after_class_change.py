# Run with: PYTHON_JIT=1 python type_after_class_change.py
WARMUP = 4002  # iterations before the JIT compiles a loop
seen = []
class C:
    pass
obj = C()
def main():
    for i in range(2 * WARMUP):
        seen.append(type(obj))
        if i == WARMUP:
            obj.__class__ = type('', (), {'': 0, '': 0})
main()
print(seen[-1])
