"""Prints a two-class table whose true boundary is known, to see which model finds it.

    python3 examples/shapes.py circle --rows 2000 --noise 0.1 > circle.csv

The label depends on x and y alone. The columns a, b, c and d are distractions.
"""

import argparse
import random
from collections.abc import Callable

SHAPES: dict[str, Callable[[float, float], bool]] = {
    "line": lambda x, y: y > 0.8 * x,
    "box": lambda x, y: abs(x) < 0.7 and abs(y) < 0.7,
    "circle": lambda x, y: x * x + y * y < 0.64,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--noise", type=float, default=0, help="the share of labels to flip")
    options = parser.parse_args()
    draw = random.Random(0)
    print("x,y,a,b,c,d,label")
    for _ in range(options.rows):
        values = [round(draw.uniform(-1, 1), 4) for _ in range(6)]
        inside = SHAPES[options.shape](values[0], values[1]) != (draw.random() < options.noise)
        print(*values, "yes" if inside else "no", sep=",")


if __name__ == "__main__":
    main()
