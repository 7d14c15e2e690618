"""Programs for a scripted model to reply with."""


def program(body, setup=""):
    return (
        f"seen = []\n{setup}\ndef main():\n    for i in range(2 * WARMUP + 30):\n"
        f"        seen.append({body})\nmain()\nprint(seen)\n"
    )


def fenced(*programs):
    return "Try these.\n" + "".join(f"```python\n{each}```\n" for each in programs)


PLAIN = program("i + 1")
AUGMENTED_SLICE = """\
seen = []
def main():
    items = [1, 2, 3]
    for i in range(2 * WARMUP + 30):
        items[i % 2 : 2] *= 1
        seen.append(len(items))
main()
print(seen)
"""
