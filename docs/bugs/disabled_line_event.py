# Run with: PYTHON_JIT=1 python disabled_line_event.py
WARMUP = 4002  # iterations before the JIT compiles a loop
import sys
seen = []
def main():
    i = 0
    while i < WARMUP:
        i += 1
        sys.monitoring.get_tool(3) or sys.monitoring.use_tool_id(3, 'probe')
        sys.monitoring.register_callback(3, sys.monitoring.events.LINE, lambda *a: seen.append(0) or sys.monitoring.DISABLE)
        sys.monitoring.set_events(3, sys.monitoring.events.LINE)
main()
print(len(seen))
