import random
import subprocess
import sys

import numpy as np
import pytest
from slow_descriptors import slow_sums

from polysim import PolysimError
from polysim.features import canonical, featurizer, fingerprints, prepare, unit_mass, units
from polysim.features.descriptors import COUNTS, describe
from polysim.features.memory import Memory
from polysim.recipe.masses import read_smiles

LINKS = [
    *["C", "O", "N", "S", "C(=O)", "C=C", "C=N", "N=C", "N=N", "C#C", "C(F)(F)", "C(Cl)", "N(C)"],
    *["S(=O)(=O)", "[Si](C)(C)", "P(=O)(OC)", "C(C#N)", "C(=S)", "C(Br)", "c1c(I)cc(cc1)"],
    *["C1=CC=C(C=C1)", "c1cc(C)c(c(O)c1)", "c1ccc(s1)", "c1ccc([nH]1)", "C1CC1", "c1nc2ccc(cc2o1)"],
    *["N1C(=O)c2cc3C(=O)N(C(=O)c3cc2C1=O)", "C12CC3CC(C1)CC(C3)(C2)"],
]
RARE = [
    *["*CC(*)C(=O)[O-].[Na+]", "*CC(*)c1ccc(cc1)N(=O)=O", "*CC(*)N([O])C", "*[Sn](C)(C)O*"],
    *[r"*C/C(C)=C\C*", "*O[C@@H](C)C(*)=O", "*C=c1ccc(=C*)s1", "*=CC=*", "*C([2H])([H])[13CH2]*"],
    *["*CC(*)S(F)(F)(F)(F)F", "*CC(*)c1ccccn1->[Fe]", "*N=P(*)(Cl)Cl", "C%10CC%10([1*])C[*:2]"],
    *["O", "CC", "*C(C)CC", "*CC(*)c1ccc(C*)cc1", "*c1cc2cc(*)c(*)cc2cc1*", "[Na+].[Cl-]"],
]
_draw = random.Random(0)
UNITS = RARE + [
    form.format("".join(_draw.choices(LINKS, k=_draw.randint(1, 5))))
    for form in ("*{}*", "C({}*)*", "*CC(*){}C") * 50
]


def test_the_core_gives_what_rdkit_does_the_slow_way():
    for unit in UNITS:
        expected = slow_sums(unit)
        np.testing.assert_allclose(describe(unit)[: len(expected)], expected, 0, 1e-5, err_msg=unit)


def test_cutting_as_text_gives_what_cutting_molecules_does(monkeypatch):
    def facts():
        for memory in (units.KEYS, units.PIECES, units.MASSES):
            memory.clear()
        keys = [canonical(unit) for unit in UNITS]
        pieces = [units.repeat_unit(unit) for unit in UNITS + keys if unit.count("*") == 2]
        return keys, list(map(canonical, keys)), pieces, list(map(unit_mass, UNITS + keys))

    quick = facts()
    assert sum(bool(units._plain_pieces(unit)) for unit in UNITS) > 150
    assert quick[-1] == [read_smiles(unit).mass for unit in UNITS + quick[0]]
    monkeypatch.setattr(units, "_plain_pieces", lambda smiles: [])
    assert facts() == quick


@pytest.mark.parametrize(
    "smiles",
    ["*C()C*", "*C=(C)*", "*C11*", "*C1CC*", "*cC*", "*C(C)(C)(C)*", "*[Xx]*", "**", "*C%1*", ""],
)
def test_a_bad_unit_is_skipped_and_then_refused(smiles):
    prepare([smiles, "*CCO*"])
    for use in (canonical, unit_mass, describe):
        with pytest.raises(PolysimError):
            use(smiles)


def test_fingerprints_are_the_morgan_counts_above_zero():
    expected = np.packbits(featurizer()(UNITS)[:, COUNTS] > 0, axis=1)
    np.testing.assert_array_equal(fingerprints(UNITS), expected)
    assert fingerprints([]).shape == (0, 256) and featurizer()([]).shape == (0, 2566)


def test_a_memory_forgets_the_oldest():
    memory = Memory(str.upper, 2)
    memory.keep({"a": "given"})
    assert [memory[key] for key in "abca"] == ["given", "B", "C", "A"] and len(memory) == 2


SCRIPT = """
import sys
import numpy as np
from polysim.features import canonical, featurizer, preparation, stereo, unit_mass, units
from polysim.features import descriptors, segments

rdkit, written, shares = featurizer(), sys.argv[2:], []
rdkit(["*C*"])
preparation._UNITS_PER_PROCESS, preparation._CHUNK = 1, 20
preparation.thread_count = lambda threads: 2
units.Chem = segments.Chem = units.read_molecule = descriptors._DESCRIBER = None
preparation.prepare([*written, "*C("], shares.append)
keys = list(map(canonical, written))
for text in written + keys:
    canonical(text), unit_mass(text), text.count("*") == 2 and units.repeat_unit(text)
for key in keys:
    stereo.stereo_kinds(key), stereo.without_stereo(key)
assert shares == sorted(shares) and shares[0] < shares[-1] == 1
np.save(sys.argv[1], rdkit(written + keys))
"""


def test_other_processes_leave_only_look_ups_to_a_script_with_no_guard(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    written = UNITS[:60]
    command = [sys.executable, tmp_path / "script.py", tmp_path / "v.npy", *written]
    subprocess.run(command, check=True, timeout=120)
    expected = featurizer()(written + [canonical(unit) for unit in written])
    np.testing.assert_array_equal(np.load(tmp_path / "v.npy"), expected)
