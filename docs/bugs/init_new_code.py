# Run with: PYTHON_JIT=1 python init_new_code.py
WARMUP = 4002  # iterations before the JIT compiles a loop
def main():
    class C:
        def __init__(self, a):
            self.__dict__ = {0: 0, 0: 0}
    for i in range(2 * WARMUP):
        obj = C(0)
        if i == WARMUP:
            C.__init__.__code__ = (lambda self, a: None).__code__
main()
