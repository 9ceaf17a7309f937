"""Draws each suite as a row of dots: a kernel's modelled cycles over the better Mesa's."""

import math
from html import escape
from statistics import geometric_mean

WIDTH, LEFT, RIGHT, TOP, ROW, BOTTOM = 820, 250, 60, 46, 38, 44
TICKS = (0.125, 0.25, 0.35, 0.5, 0.7, 1, 1.4, 2, 4, 8)
BETTER, WORSE, INK, GRID = "#1f77b4", "#d62728", "#222", "#ddd"


def text(x: float, y: float, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(words)}</text>'


def upright(x: float, top: float, bottom: float, style: str) -> str:
    return f'<line x1="{x:.1f}" x2="{x:.1f}" y1="{top:.1f}" y2="{bottom:.1f}" {style}/>'


def draw(suites: dict[str, dict[str, float]], target: float) -> str:
    every = [ratio for ratios in suites.values() for ratio in ratios.values()]
    least, most = min(0.5, *every) / 1.08, max(1.1, *every) * 1.08
    bottom = TOP + ROW * len(suites)

    def x_of(ratio: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * math.log(ratio / least) / math.log(most / least)

    shapes = ['<rect width="100%" height="100%" fill="white"/>',
              text(WIDTH / 2, 20, "Modelled cycles of genvk over the better Mesa's. "
                                  "A dot is a kernel, and a bar their geometric mean."),
              upright(x_of(target), TOP, bottom, f'stroke="{INK}" stroke-dasharray="3 4"'),
              text(x_of(target), TOP - 6, "target"), text(WIDTH - 10, TOP - 6, "mean", "end"),
              text((WIDTH + LEFT - RIGHT) / 2, bottom + 36, "Lower is faster")]
    for tick in TICKS:
        if least <= tick <= most:
            shapes += [upright(x_of(tick), TOP, bottom, f'stroke="{INK if tick == 1 else GRID}"'),
                       text(x_of(tick), bottom + 16, f"{tick:g}")]
    for row, (title, ratios) in enumerate(suites.items()):
        y, mean = TOP + ROW * (row + 0.5), geometric_mean(ratios.values())
        for i, (kernel, ratio) in enumerate(ratios.items()):
            shapes.append(f'<circle cx="{x_of(ratio):.1f}" cy="{y + 4 * (i % 5 - 2):.1f}" r="3.5" '
                          f'fill="{BETTER if ratio <= 1 else WORSE}" opacity="0.6">'
                          f'<title>{escape(kernel)}: {ratio:.2f}</title></circle>')
        shapes += [text(LEFT - 10, y + 4, title, "end"),
                   upright(x_of(mean), y - 14, y + 14, f'stroke="{INK}" stroke-width="3"'),
                   text(WIDTH - 10, y + 4, f"{mean:.2f}", "end")]
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" '
                      f'height="{bottom + BOTTOM}" font-family="sans-serif" font-size="13" '
                      f'fill="{INK}">', *shapes, "</svg>\n"])
