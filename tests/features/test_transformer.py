import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline

from polysim import PolysimError
from polysim.features import UnitFeaturizer, featurizer

UNITS = [f"*{'C' * n}{end}*" for n in range(2, 12) for end in ("O", "C(=O)N", "c1ccc(cc1)")]
TABLE = pd.DataFrame({"psmiles": UNITS, "mn": 1e4}, index=range(100, 130))


@pytest.mark.parametrize("units", [UNITS, np.array(UNITS), TABLE["psmiles"], TABLE[["psmiles"]]])
def test_any_single_column_gives_the_featurizers_vectors(units):
    np.testing.assert_array_equal(UnitFeaturizer().fit_transform(units), featurizer()(UNITS))


@pytest.mark.parametrize("make", [UnitFeaturizer, featurizer])
def test_in_a_pipeline(make):
    labels = [unit.count("N") for unit in UNITS]
    folds = KFold(3, shuffle=True, random_state=0)
    assert min(cross_val_score(make_pipeline(make(), Ridge()), UNITS, labels, cv=folds)) > 0.9
    alone = clone(make_pipeline(make("random"))).fit(UNITS)
    assert pickle.loads(pickle.dumps(alone)).transform(UNITS).shape == (30, 32)


def test_columns_are_named_for_what_they_hold():
    step = make_column_transformer(
        (UnitFeaturizer(), "psmiles"), remainder="passthrough", verbose_feature_names_out=False
    )
    found = step.set_output(transform="pandas").fit_transform(TABLE)
    assert found.index.equals(TABLE.index) and found.columns.is_unique
    assert all(map(str.isidentifier, found.columns))
    ether, amide, phenylene = (found.iloc[row] ** 2 for row in range(3))
    assert ether["element_8_per_atom"] == pytest.approx(1 / 3)
    assert amide["amide_NH_on_path_per_path_atom"] == pytest.approx(1 / 4)
    assert phenylene["log_path_atoms"] == pytest.approx(np.log(6))
    assert phenylene["aromatic_to_aromatic_at_distance_1"] == pytest.approx(12 / 8)


def test_the_source_is_a_parameter():
    step = clone(UnitFeaturizer().set_params(source={"*CC*": [1, 2]})).fit(["*C*"])
    assert step.transform(["*C*"]).tolist() == [[1, 2]]
    assert list(step.get_feature_names_out()) == ["table_0", "table_1"]


@pytest.mark.parametrize(
    ("units", "cause"),
    [
        (TABLE, "one column"),
        ("*CC*", "one column"),
        (["*C*", None], "position 1"),
        (["C("], "valid"),
    ],
)
def test_bad_input(units, cause):
    with pytest.raises(PolysimError, match=cause):
        UnitFeaturizer().fit_transform(units)


def test_the_base_install_needs_neither_scikit_learn_nor_torch():
    code = "import sys; sys.modules['sklearn'] = sys.modules['torch'] = None; "
    code += "from polysim.features import *; featurizer().transform(['*CC*'])"
    subprocess.run([sys.executable, "-c", code], check=True)
