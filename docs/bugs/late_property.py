# Run with: PYTHON_JIT=1 python late_property.py
WARMUP = 4002  # iterations before the JIT compiles a loop
seen = []
class C:
    def __init__(self):
        self.y = 0
obj = C()
def main():
    for i in range(2 * WARMUP):
        seen.append(obj.y)
        if i == WARMUP:
            type(C()).y = property(lambda self: 1.0)
main()
print(seen[-1])
