# Run with: PYTHON_JIT=1 python jump_event_while_recording.py
WARMUP = 4002  # iterations before the JIT compiles a loop
import itertools
import sys
seen = []
ticker = itertools.count()
class C:
    def __del__(self):
        if next(ticker) == WARMUP - 1:
            sys.monitoring.use_tool_id(3, '')
            sys.monitoring.register_callback(3, sys.monitoring.events.JUMP, lambda *a: seen.append(0))
            sys.monitoring.set_events(3, sys.monitoring.events.JUMP)
def main():
    for i in range(WARMUP):
        v = C()
        v = 0
main()
print(len(seen))
