# Run with: PYTHON_JIT=1 python star_call_new_code.py
WARMUP = 4002  # iterations before the JIT compiles a loop
def f(n):
    yield from 0
def f2(a, b):
    return f(0)
def main():
    for i in range(2 * WARMUP):
        f2(*(0, 0))
        if i == WARMUP:
            f2.__code__ = (lambda a, b: 0).__code__
main()
