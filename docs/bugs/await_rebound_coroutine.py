# Run with: PYTHON_JIT=1 python await_rebound_coroutine.py
WARMUP = 4002  # iterations before the JIT compiles a loop
class C:
    def __await__(self):
        return (0 for c in (0, 0))
async def coro():
    return await C()
async def coro2():
    return await coro()
async def agen():
    for b in range(3):
        yield (await coro2())
async def coro3():
    return [0 async for b in agen()]
def main():
    async def coro4():
        pass
    for i in range(2 * WARMUP):
        async def f(a):
            await coro3()
        for v in f(0).__await__():
            pass
        if i == WARMUP:
            globals()['coro2'] = coro4
main()
