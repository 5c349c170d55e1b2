"""Draws the results of a benchmark at several numbers of spokes, as SVG."""
from bench.drain import Result

BAR, GAP, LEFT, TOP, LONGEST = 20, 16, 90, 44, 400
COLOURS = {"built-in": "#9aa5b1", "trailhub": "#1f6feb"}


def draw(title: str, changes: int, by_spokes: dict[int, list[Result]]) -> str:
    fastest = min(result.seconds for results in by_spokes.values() for result in results)
    parts = [f'<text x="10" y="24" font-weight="bold">{title}: changes a second, draining a backlog</text>']
    for row, (spokes, results) in enumerate(by_spokes.items()):
        top = TOP + row * (2 * BAR + GAP)
        parts.append(f'<text x="10" y="{top + BAR + 4}">{spokes} spoke{"s" if spokes > 1 else ""}</text>')
        for y, (name, colour), result in zip((top, top + BAR), COLOURS.items(), results):
            width = round(LONGEST * fastest / result.seconds)
            parts.append(f'<rect x="{LEFT}" y="{y}" width="{width}" height="{BAR - 2}" fill="{colour}"/>'
                         f'<text x="{LEFT + width + 6}" y="{y + 14}">'
                         f'{name} {changes / result.seconds / 1000:,.0f},000</text>')
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + LONGEST + 140}" '
                      f'height="{TOP + len(by_spokes) * (2 * BAR + GAP)}" font-family="sans-serif" font-size="13">',
                      '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"])
