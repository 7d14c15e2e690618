# Run with: PYTHON_JIT=1 python module_class_change.py
WARMUP = 4002  # iterations before the JIT compiles a loop
import types
seen = []
mod = types.ModuleType('')
mod.p = 0
def main():
    for i in range(2 * WARMUP):
        seen.append(mod.p)
        if i == WARMUP:
            mod.__class__ = type('', (types.ModuleType,), {'__getattribute__': lambda self, name: 1})
main()
print(seen[-1])
