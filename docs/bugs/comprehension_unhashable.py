# Run with: PYTHON_JIT=1 python comprehension_unhashable.py
WARMUP = 64  # iterations before the JIT compiles a loop
def main():
    for i in range(WARMUP):
        try:
            {item for item in (0, [])}
        except Exception as error:
            pass
main()
