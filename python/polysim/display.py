"""Short tables of facts, for terminals and notebooks."""

from html import escape

Rows = list[tuple[str, str]]


class Facts:
    """Gives a class its `repr` and its look in a notebook."""

    def facts(self) -> Rows:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self.facts())

    def _repr_html_(self) -> str:
        left = 'style="text-align:left"'
        rows = (
            f"<tr><th {left}>{escape(name)}</th><td {left}>{escape(value)}</td></tr>"
            for name, value in self.facts()
        )
        return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(rows)}</table>'


def as_text(rows: Rows) -> str:
    width = max(len(name) for name, _ in rows)
    return "\n".join(f"{name:<{width}}  {value}" for name, value in rows)


def listed(items: list[str], most: int = 8) -> str:
    more = [f"and {len(items) - most} more"] if len(items) > most else []
    return ", ".join(items[:most] + more) or "none"
