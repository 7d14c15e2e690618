# Run with: PYTHON_JIT=1 python disabled_jump_event.py
WARMUP = 4002  # iterations before the JIT compiles a loop
import sys
def main():
    for i in range(WARMUP):
        try:
            if i == 2:
                sys.monitoring.get_tool(0) or sys.monitoring.use_tool_id(3, '')
                sys.monitoring.register_callback(3, sys.monitoring.events.JUMP, lambda *a: sys.monitoring.DISABLE)
                sys.monitoring.set_events(3, sys.monitoring.events.JUMP)
            if i == 5:
                match 0:
                    case {'a': v, 'b': _, 'c': _, **v2}:
                        pass
        except 0 as error:
            pass
main()
