# Run with: PYTHON_JIT=1 python float_division_message.py
WARMUP = 4002  # iterations before the JIT compiles a loop
seen = []
def main():
    for i in range(3 * WARMUP):
        try:
            x = 0.0 / (i % 2.0)
        except Exception as error:
            seen.append(error)
main()
print(seen[-1])
