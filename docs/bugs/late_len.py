# Run with: PYTHON_JIT=1 python late_len.py
WARMUP = 4002  # iterations before the JIT compiles a loop
seen = []
class C:
    pass
num = C()
def main():
    for i in range(WARMUP):
        seen.append(num and 0)
main()
type(num).__len__ = lambda *a: 0
main()
print(seen[-1])
