# Run with: PYTHON_JIT=1 python late_setattr.py
WARMUP = 4002  # iterations before the JIT compiles a loop
seen = []
class C:
    pass
obj = C()
def main():
    for i in range(2 * WARMUP):
        obj.x = 0
        seen.append(obj.x)
        obj.x = 1
        if i == WARMUP:
            type(obj).__setattr__ = lambda self, a, b: 0
main()
print(seen[-1])
