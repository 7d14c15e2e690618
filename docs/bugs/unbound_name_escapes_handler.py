# Run with: PYTHON_JIT=1 python unbound_name_escapes_handler.py
WARMUP = 64  # iterations before the JIT compiles a loop
def main():
    for i in range(WARMUP):
        try:
            v
        except Exception as error:
            pass
main()
