# Not a bug: the loop allocates nothing, so only the JIT's own objects can start a collection.
import gc
seen = []
def main():
    for i in range(8004):
        if i == 2:
            def f(phase, info):
                seen.append(i)
            gc.callbacks.append(f)
            gc.set_threshold(3)
main()
print(len(seen))
