# Run with: PYTHON_JIT=1 python start_event_while_recording.py
WARMUP = 4002  # iterations before the JIT compiles a loop
import itertools
import sys
seen = []
ticker = itertools.count()
class C:
    def __init__(self):
        pass
    def m(self):
        if next(ticker) == WARMUP:
            sys.monitoring.use_tool_id(3, '')
            sys.monitoring.register_callback(3, 1, lambda *a: seen.append(0))
            sys.monitoring.set_local_events(3, sys._getframe().f_code, 1)
def main():
    class C2:
        def __init__(self):
            pass
        def m(self):
            pass
    for i in range(2 * WARMUP + 3):
        C2().m()
        if i == WARMUP:
            C2 = C
main()
print(len(seen))
