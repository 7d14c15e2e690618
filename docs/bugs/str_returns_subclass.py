# Run with: PYTHON_JIT=1 python str_returns_subclass.py
WARMUP = 4002  # iterations before the JIT compiles a loop
seen = []
def main():
    for i in range(2 * WARMUP):
        seen.append(type(str(type('', (), {'__repr__': lambda *a: type('', (str,), {0: lambda: 0})()})())))
main()
print(seen[-1])
