"""Tables as people and instruments save them. Every table that polysim reads goes through here."""

from polysim.tables.numerals import is_number
from polysim.tables.rows import Row, Sheet, numbers
from polysim.tables.sheets import read_sheets

__all__ = ["Row", "Sheet", "is_number", "numbers", "read_sheets"]
