# Run with: PYTHON_JIT=1 python collector_stalls_loop.py
WARMUP = 64  # iterations before the JIT compiles a loop
def checkpoint(): pass
import gc
seen = []
flag = 0
n = 0
t = (0, 0)
def main():
    for i in (k for k in range(WARMUP)):
        if 0 * WARMUP + 1:
            checkpoint()
            gc.set_threshold(2)
        try:
            for v in range(2):
                match (flag, n, (t * 2)[0]):
                    case [0 | 0 | None as v2, v3, [v4, *_]] | [v3, v4, v2]:
                        seen.append((i,))
            seen.append({**(i, 0)[0 > 0 * WARMUP + 0]})
        except Exception as v5:
            pass
main()
