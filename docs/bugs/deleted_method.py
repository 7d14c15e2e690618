# Run with: PYTHON_JIT=1 python deleted_method.py
WARMUP = 4096  # iterations before the JIT compiles a loop
class C:
    def m(self):
        pass
obj = C()
def main():
    for i in range(2 * WARMUP):
        obj.m()
        if i == WARMUP:
            del C.m
        pass
main()
