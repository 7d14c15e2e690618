# Run with: PYTHON_JIT=1 python await_new_code.py
WARMUP = 4002  # iterations before the JIT compiles a loop
def gen():
    yield 0
    yield 0
class C:
    def __await__(self):
        return gen()
async def coro():
    return await C()
async def coro2():
    pass
def main():
    async def agen():
        for b in range(3):
            yield (await coro())
    async def coro3():
        async for b in agen():
            b
        if i == WARMUP:
            coro.__code__ = coro2.__code__
    for i in range(2 * WARMUP):
        async def f(a):
            await coro3()
        for v in f(0).__await__():
            pass
main()
