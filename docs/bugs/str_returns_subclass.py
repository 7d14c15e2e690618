# Run with: PYTHON_JIT=1 python str_returns_subclass.py
WARMUP = 4002  # iterations before the JIT compiles a loop
seen = []
def main():
    value = 0
    for i in range(2 * WARMUP):
        seen.append(str(value) + '')
        if i == WARMUP:
            value = type('', (), {'__repr__': lambda *a: type('', (str,), {'__add__': lambda *a: 0})()})()
main()
print(seen[-1])
