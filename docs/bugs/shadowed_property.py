# Run with: PYTHON_JIT=1 python shadowed_property.py
WARMUP = 4002  # iterations before the JIT compiles a loop
seen = []
class C:
    p = property(lambda self: 0)
class C2(C):
    pass
obj = C2()
def main():
    for i in range(2 * WARMUP):
        seen.append(obj.p)
        if i == WARMUP:
            type(obj).p = 1.0
main()
print(seen[-1])
