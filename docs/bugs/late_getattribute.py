# Run with: PYTHON_JIT=1 python late_getattribute.py
WARMUP = 4002  # iterations before the JIT compiles a loop
seen = []
class C:
    def __init__(self):
        self.x = 0
obj = C()
def main():
    for i in range(2 * WARMUP):
        seen.append(obj.x)
        if i == WARMUP:
            C.__getattribute__ = type('', (), {'__call__': lambda self, a: 1})()
main()
print(seen[-1])
