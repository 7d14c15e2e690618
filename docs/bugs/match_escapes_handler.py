# Run with: PYTHON_JIT=1 python match_escapes_handler.py
WARMUP = 4096  # iterations before the JIT compiles a loop
t = 0
for i in range(2 * WARMUP):
    try:
        match t:
            case [v, *v2] if 0:
                pass
        globals()['t'] = type('', (tuple,), {'__iter__': lambda: 0})((0,))
    except Exception as error:
        pass
