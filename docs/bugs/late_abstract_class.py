# Run with: PYTHON_JIT=1 python late_abstract_class.py
WARMUP = 4002  # iterations before the JIT compiles a loop
seen = []
class C:
    def __init__(self):
        pass
def main():
    for i in range(2 * WARMUP + 2):
        try:
            seen.append(C())
            if i == 2 * WARMUP:
                C.__abstractmethods__ = 'm'
        except Exception as error:
            pass
main()
print(len(seen))
