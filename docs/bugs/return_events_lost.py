# Run with: PYTHON_JIT=1 python return_events_lost.py
WARMUP = 4002  # iterations before the JIT compiles a loop
import builtins
import sys
import types
seen = []
f = lambda self: 0
def main():
    for i in range(2 * WARMUP):
        f(globals())
        if i == WARMUP:
            sys.monitoring.use_tool_id(3, '')
            sys.monitoring.register_callback(3, sys.monitoring.events.PY_RETURN, lambda *a: seen.append(0))
            sys.monitoring.set_local_events(3, f.__code__, sys.monitoring.events.PY_RETURN)
types.FunctionType(main.__code__, {**globals(), '__builtins__': {**builtins.__dict__, '': 0}})()
print(len(seen))
