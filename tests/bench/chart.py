"""Draws each workload's first target that has a peer, as a bar on a logarithmic scale."""

from html import escape
from math import log2

ROW, TOP, PARITY, DOUBLING = 26, 56, 500, 60


def x_of(speed):
    return round(PARITY + DOUBLING * log2(speed))


def bars_of(results):
    """(label, Troupe's speed, the speed aimed for), each as a multiple of the peer's."""
    for workload, medians in results:
        for target in workload.targets[:1]:
            if target.peer and (ratio := target.figure(medians)):
                label = f"{workload.name.split(':')[0]}, beside {target.peer}"
                yield (label, ratio, target.at_least) if target.at_least else (label, 1 / ratio, 1 / target.at_most)


def draw(results):
    bars = list(bars_of(results))
    bottom = TOP + ROW * len(bars)
    parts = ['<text x="16" y="26" font-weight="bold">Speed of Troupe, as a multiple of its peer. A black mark is the target.</text>']
    for speed in (0.5, 1, 2, 4, 8):
        parts.append(f'<path d="M{x_of(speed)} {TOP - 8}V{bottom}" stroke="{"#555" if speed == 1 else "#ddd"}"/>')
        parts.append(f'<text x="{x_of(speed)}" y="{bottom + 16}" text-anchor="middle">{speed}×</text>')
    for row, (label, speed, aim) in enumerate(bars):
        y = TOP + ROW * row
        colour, verdict = ("#2b7bba", "") if speed >= aim else ("#d9822b", ", missed")
        parts.append(f'<text x="410" y="{y + 13}" text-anchor="end">{escape(label)}</text>')
        parts.append(f'<path d="M{PARITY} {y + 9}H{x_of(speed)}" stroke="{colour}" stroke-width="14"/>')
        parts.append(f'<path d="M{x_of(aim)} {y - 1}v20" stroke="#000" stroke-width="2"/>')
        parts.append(f'<text x="740" y="{y + 13}">{speed:.2f}×{verdict}</text>')
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 850 {bottom + 30}" font-family="sans-serif" font-size="13">'
    return "\n".join([head, '<rect width="100%" height="100%" fill="#fff"/>', *parts, "</svg>\n"])
