import pytest

from polysim.features import is_repeat_unit_column, is_smiles_column


@pytest.mark.parametrize(
    "cells",
    [
        ["A", "B", "C"],
        ["CO", "Co"],
        ["N", "S"],
        ["PS", "PC", "PP", "PS"],
        ["THF", "DMF", "CCl4"],
        ["no", "yes"],
        ["FCC", "BCC", "SC"],
        ["C1", "C2", "C12"],
        ["poly(styrene)", "Co(II)", "[1]", "*"],
        ["1.5", "2"],
        ["", " ", None, float("nan"), 3],
        [],
    ],
    ids=str,
)
def test_names_codes_and_levels_are_not_chemistry(cells):
    assert not is_smiles_column(cells) and not is_repeat_unit_column(cells)


@pytest.mark.parametrize(
    "cells", [["O", "CO", "CCO"], ["ClCCl", "C1CCOC1", "", None], ["CC(=O)C", "CC#N", "C(("]]
)
def test_solvents_are_chemistry_but_not_repeat_units(cells):
    assert is_smiles_column(cells) and not is_repeat_unit_column(cells)


def test_repeat_units_are_found_among_blanks_typos_and_lists():
    cells = ["*CC(*", "", "[*]CC([*])C#N, [*]CC([*])C", *(f"*{'C' * n}O*" for n in range(1, 200))]
    assert is_repeat_unit_column(cells) and is_smiles_column(cells)
    assert is_repeat_unit_column(cells[2:3]) and not is_repeat_unit_column(["*CC", "*C(*)C*"])
