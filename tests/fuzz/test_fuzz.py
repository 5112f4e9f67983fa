"""Damaged input gives a result or one of our errors: never another exception, and never a crash.

`make fuzz` runs many more rounds, with the compiled core under the sanitizers.
"""

import contextlib
import hashlib
import json
import os
import random
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import polysim
from polysim import PolysimError, _core, practice
from polysim.features import canonical, describe_proteins, featurizer
from polysim.recipe import load
from polysim.recipe.reading import example_names, find
from polysim.tables.records import Records
from polysim.tables.writing import write_table

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 100))
SEED = int(os.environ.get("FUZZ_SEED", 0))
PIECES = [
    *[
        "0",
        "-1",
        "1e999",
        "1e-999",
        "nan",
        "inf",
        "1e308",
        "9223372036854775808",
        "1,5",
        "1.000",
        "true",
        "null",
        '""',
        "[]",
        "{}",
        "[[",
        "]]",
        '"',
        "'",
        ",",
        ";",
        "=",
        "*",
        "%",
        "#",
        ">",
        ".",
        "-",
        "/",
        "\\",
        "(",
        ")",
        "[*]",
        "@",
        "1",
        "é",
        "٣",
        "²",
        "\ufeff",
    ],
    *("", " ", "\t", "\n", "\r", "\0", "9" * 5000),
]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")


def damaged_texts(text):
    chance = random.Random(SEED)
    for _ in range(ROUNDS):
        parts = re.findall(r"[\w.]+|\W", text)
        for _ in range(chance.choice([1, 1, 2, 5])):
            at, other = chance.randrange(len(parts)), chance.randrange(len(parts))
            words = [i for i, part in enumerate(parts) if part[:1].isalnum()] or [0]
            match chance.randrange(5):
                case 0:
                    parts[at] = chance.choice(PIECES)
                case 1 | 2:
                    parts[chance.choice(words)] = chance.choice(PIECES)
                case 3:
                    parts[chance.choice(words)] = parts[chance.choice(words)]
                case 4:
                    parts[at : at + chance.choice([1, 20, 10**6])] = parts[other : other + 9]
        yield "".join(parts)


def damaged_bytes(data):
    chance = random.Random(SEED)
    for _ in range(ROUNDS):
        changed = bytearray(data)
        for _ in range(chance.choice([1, 2, 8])):
            changed[chance.randrange(len(data))] = chance.choice([0, 255, chance.randrange(256)])
        yield bytes(changed)


def survives(read, path, contents):
    """The file that failed is the one left at `path`."""
    read(path)
    for content in contents:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with contextlib.suppress(PolysimError):
            read(path)


def survives_edits(read, path):
    survives(read, path, damaged_texts(path.read_text("utf-8")))


@pytest.mark.parametrize("name", example_names())
def test_recipes_and_libraries(name, tmp_path):
    def read(path):
        if isinstance(loaded := load(path), polysim.Recipe):
            str(loaded.explain()), loaded.replace({"stop.events": 200}).to_toml()
            if not loaded.spec.feeds:
                repr(polysim.simulate(loaded.replace({"stop.events": 200}), 1))

    survives_edits(read, Path(shutil.copy(find(name), tmp_path)))


def test_json_recipes(tmp_path):
    load("diblock").save(tmp_path / "r.json")
    survives_edits(load, tmp_path / "r.json")


def test_smiles():
    describe = featurizer()
    for smiles in ("* C / C = C \\ C *", "* C C ( * ) c 1 c c [ n+ ] ( C ) c c 1 . [ Br- ]"):
        for text in damaged_texts(smiles):
            with contextlib.suppress(PolysimError):
                key = canonical(text.replace(" ", ""))
                assert canonical(key) == key and np.isfinite(describe([key])).all(), text


def read_columns(path):
    records = Records(path, ["mn"])
    for name in records.headers:
        records.numbers(name), records.labels(name)
    records.to_frame()


def test_sample_tables(tmp_path):
    from polysim.gcn.data.headers import ColumnUse, find_roles
    from polysim.gcn.data.polymers import Polymers

    def read(path):
        read_columns(path)
        records = Records(path, ["mn"])
        Polymers(records, featurizer(), find_roles(records, ColumnUse())).read(bool)

    write_table(practice.samples(4), tmp_path / "t.csv")
    survives_edits(read, tmp_path / "t.csv")


def test_gp_tables(tmp_path):
    from polysim.gp import CategoricalGP
    from polysim.gp.data.problems import read_problems

    def read(path):
        (problem,) = read_problems(
            CategoricalGP().settings(), Records(path, ["binding"]), "binding"
        )
        training = problem.training(problem.measured)
        assert np.isfinite(training.x).all() and np.isfinite(training.standardized()[0]).all()

    write_table(practice.panel(2), tmp_path / "t.csv")
    survives_edits(read, tmp_path / "t.csv")


def test_workbooks(tmp_path):
    write_table(practice.samples(4), path := tmp_path / "t.xlsx")
    survives(read_columns, path, damaged_bytes(path.read_bytes()))


def test_fasta(tmp_path):
    (tmp_path / "p.fasta").write_text(practice.fasta())
    survives_edits(describe_proteins, tmp_path / "p.fasta")


@pytest.mark.parametrize("damaged", ["trace.csv", "method.json", "curve.csv"])
def test_sec_files(damaged, tmp_path):
    time = np.linspace(12, 18, 40)
    bell = np.exp(-2 * (time - 15) ** 2)
    np.savetxt(tmp_path / "trace.csv", np.c_[time, bell], "%.4f", ",", header="time,RI")
    np.savetxt(tmp_path / "curve.csv", np.c_[time / 3, bell], "%.4f", ",", header="logM,dw/dlogM")
    polysim.sec.Method().updated(calibration=[-0.5, 12]).save(tmp_path / "method.json")

    def read(path):
        files = (
            [path]
            if damaged == "curve.csv"
            else [tmp_path / "trace.csv", path.parent / "method.json"]
        )
        json.dumps(polysim.sec.read(*files).to_dict(), allow_nan=False)

    survives_edits(read, tmp_path / damaged)


def test_data_sets(tmp_path):
    polysim.write("network", folder := tmp_path / "set", 20, seed=1)
    manifest, shard = folder / "manifest.json", folder / "shard-000000.arrow"
    text, data = manifest.read_text(), shard.read_bytes()

    def read(_):
        dataset = polysim.open(folder)
        repr(dataset), dataset.mass, dataset[[1, 0]][0], dataset.counts("recipe")
        dataset.structure()

    def read_with_a_fitting_checksum(_):
        before, after = (hashlib.sha256(d).hexdigest() for d in (data, shard.read_bytes()))
        manifest.write_text(text.replace(before, after))
        # Only a forger could get wrong numbers this far, and NumPy is left to refuse those.
        with contextlib.suppress(IndexError, ValueError), np.errstate(all="ignore"):
            read(folder)

    survives_edits(read, manifest)
    survives(read_with_a_fitting_checksum, shard, damaged_bytes(data))


def odd_number(chance):
    return chance.choice([0, 1, 2, 3, -1, 2**15, 2**31 - 1, 2**62, 1e-300, 1e300, np.inf, np.nan])


def spoiled(value, chance):
    """With one entry, somewhere in the nested lists, changed, dropped or doubled."""
    if not isinstance(value, list | tuple) or not value:
        return odd_number(chance)
    value, at = list(value), chance.randrange(len(value))
    if chance.random() < 0.1:
        value[at : at + 1] = [value[at]] * chance.choice([0, 2])
    else:
        value[at] = spoiled(value[at], chance)
    return value


def model_of(types, species, reactions, feeds, stop, formulas, group_masses, tank):
    def conversion(pair):
        return None if pair is None else _core.Conversion(fraction=pair[0], of=pair[1])

    def struct(kind, names, values):
        return kind(**dict(zip(names.split(), values, strict=True)))

    def reaction(reactants, *rest):
        sides = [struct(_core.Reactant, "site becomes activation_map", row) for row in reactants]
        names = "reactants rate bonds mass_loss produces law kind reverse breaking distance name"
        rest = rest if len(rest) > 5 else [*rest, 0, (0.0, -1), None, None]
        return struct(_core.Reaction, f"{names} is_noted", [sides, *rest, "", True])

    def feed(add, time, at, *rest):
        names = "add time conversion duration every repeat volume remove"
        return struct(_core.Feed, names, [add, time, conversion(at), *rest])

    recipe = _core.Recipe(
        site_types=types,
        species=[struct(_core.Species, "name count mass sites label", row) for row in species],
        reactions=[reaction(*row) for row in reactions],
        feeds=[feed(*row) for row in feeds],
        formulas=struct(_core.Formulas, "terms conversions programme names volume", formulas),
        group_masses=group_masses,
        tank=tank and struct(_core.Tank, "residence_time inflow", tank),
        stop=_core.Stop(time=stop[0], events=stop[1], conversion=conversion(stop[2])),
    )
    _core.forecast(recipe, [0], size=1, has_few_radicals=True, until=1)
    return _core.Model(recipe)


@pytest.mark.parametrize("law", [-1, 6, 5], ids=["constant", "law", "live"])
@pytest.mark.parametrize("second", [[1, 1], [1, 2]], ids=["steps", "chains"])
def test_the_cores_tables(second, law):
    species = [("a", 9, 50.0, [0, 0, 2], 0), ("b", 9, 60.0, second, 1)]
    bond = ([(0, -1, [(2, 0)]), (1, -1, [])], 1.0, True, 1.0, [(1, 1)], law)
    growth = ([(0, -1, []), (1, -1, [(2, 0)])], 1.0, True, 1.0, [], law)
    reactions = [bond, ([(2, 1, [])], 0.5, False, 0.0, [], -1)] if second[1] == 1 else [growth]
    feeds = [([(0, 3)], 0.01, None, 0.1 * (second[1] == 1), 0.2, 2, 0.1 * (law > 0), [])]
    feeds += [([(1, 3)], None, (0.2, [0]), 0.0, 0.0, 1, 0.0, [1])]
    if is_live := law == 5:
        reactions[0] = (*reactions[0], 0, (0.5, -1), None, None)
        reactions += [([(0, -1, [])], 1.0, True, 0.0, [], -1, 0, (0.0, -1), (0, 0, -1), (1, 3, 0))]
    leaves = [
        (name, 0, 0, 1.0) for name in ("T", "c", "conversion", "n1" if is_live else "fed volume")
    ]
    terms = [*leaves, ("+", 0, 1, 0.0), ("**", 2, 3, 0.0), ("max", 4, 5, 0.0)]
    formulas = [terms * (law > 0), [[0]], [(0.0, 1.0), (1.0, 2.0)], [(0, "T")] * (law > 0), -1]
    tables = [3, species, reactions, feeds, (5.0, 500, (0.9, [0])), formulas, [1.0, 0.0, 2.0]]
    tables += [(2.0, [(0, 3.0)]) if is_live else None]
    whole = [tables, [[0.1], [0.5], [0]]]
    whole += [[1, 0, 3, 50, 10_000, 2], [[9, 9], [50.0, 60.0], [0, 1], [], [3, 3]]]
    bounds = ["seed", "first_copy", "max_copies", "max_graphs", "max_work", "min_degree"]

    def give_up(_):
        raise ValueError("this could take long")

    chance, finished = random.Random(SEED), 0
    for _ in range(20 * ROUNDS):
        with contextlib.suppress(ValueError, TypeError, IndexError, _core.RunError):
            tables, (times, conversions, of), many, others = spoiled(spoiled(whole, chance), chance)
            model, method = model_of(*tables), chance.choice(["automatic", "picks", "leaps"])
            schedule = _core.Schedule(times=times, conversions=conversions, of=of)
            numbers = dict(zip(["counts", "masses", "labels", "rates", "fed"], others, strict=True))
            copies = _core.Request(**dict(zip(bounds, many, strict=True)), method=method)
            jobs = [(model, None, _core.Request(seed=1, schedule=schedule, method=method))]
            _core.simulate([*jobs, (model, _core.Numbers(**numbers), copies)], lambda: 1e8, give_up)
            finished += 1
    assert finished > ROUNDS


@pytest.mark.parametrize("name", ["network", "diblock"])
def test_the_cores_columns(name):
    graphs, chance, finished = polysim.simulate(name, 1).graphs[:6], random.Random(SEED), 0
    kept, spelled = graphs.storage, graphs.spelled

    def spoil(array):
        if array is None:
            return None
        array = array.copy()
        match chance.randrange(12):
            case 0 | 1:
                with contextlib.suppress(ValueError, OverflowError):
                    array.flat[chance.randrange(array.size)] = odd_number(chance)
            case 2:
                return array[: chance.randrange(len(array))]
            case 3:
                unaligned = np.frombuffer(b"x" + array.tobytes(), array.dtype, offset=1)
                return chance.choice(
                    [array[::-1], array[0], array[None], unaligned.reshape(array.shape)]
                )
        return array

    calls = [
        lambda columns: _core.Shelf([columns, columns]).take(spoil(np.arange(12))),
        lambda columns: _core.join_for_batch(columns, spoil(np.ones((3, 4), np.uint8))),
        lambda columns: _core.composition(columns, chance.choice([0, 1, 3, 3, 3])),
        _core.arrangement,
        _core.branch_points,
        _core.spell_edges,
        _core.spell_species,
        lambda columns: _core.refine_colours(columns, chance.choice([0, 2, 2**32 - 1]), True),
        lambda columns: _core.match_nearest(
            columns[4], spoil(graphs.mass), spoil(np.sort(graphs.mass))
        ),
    ]
    for _ in range(20 * ROUNDS):
        with contextlib.suppress(ValueError, TypeError):
            chance.choice(calls)(tuple(map(spoil, chance.choice([kept, spelled]))))
            finished += 1
    assert 4 * ROUNDS < finished < 20 * ROUNDS
