"""Writing a benchmark's table into the docs."""

from collections.abc import Iterable
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
DATA = Path(__file__).parents[2] / "shared/data"


def publish(page: str, section: str, lines: Iterable[str]) -> None:
    """Prints the lines as they come, and puts them between the section's marks."""
    written = []
    for line in lines:
        print(line, flush=True)
        written.append(line)
    path = DOCS / f"{page}.md"
    before, start, rest = path.read_text().partition(f"<!-- {section} -->\n")
    path.write_text(before + start + "\n".join(written) + rest[rest.index("\n<!-- end -->") :])
