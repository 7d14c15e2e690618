# Run with: PYTHON_JIT=1 python cleared_module.py
import types
mod = types.ModuleType('')
mod.x = 0
def main():
    for i in range(20):
        try:
            value = mod.x
            if i:
                vars(mod).clear()
        except Exception as error:
            pass
main()
