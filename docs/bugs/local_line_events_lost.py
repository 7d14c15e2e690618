# Run with: PYTHON_JIT=1 python local_line_events_lost.py
WARMUP = 4096  # iterations before the JIT compiles a loop
import sys
seen = []
f = lambda: 0
f = (lambda inner: lambda: inner())(f)
def main():
    for i in range(2 * WARMUP):
        f()
        i or sys.monitoring.use_tool_id(3, '')
        sys.monitoring.register_callback(3, sys.monitoring.events.LINE, lambda *a: seen.append(0))
        sys.monitoring.set_local_events(3, f.__code__, sys.monitoring.events.LINE)
main()
print(len(seen))
