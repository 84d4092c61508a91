"""Flags, job files and keywords make the same spec, and the structure that keeps it so."""

import ast
import doctest
import inspect
import json
import pickle
import re
import subprocess
import sys
from collections import Counter
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import rfc
import rfc.cli
from rfc.clustering import make
from rfc.spec import AttackSpec, CoalitionSpec, DataSpec, LeakageSpec, RunSpec
from rfc.spec.names import CLUSTERERS, CONSTRAINTS, SEARCHES, TARGETS, THREATS
from rfc.study import read_job
from tests.samples import INSTALLED, blobs

X, GROUPS, Y = blobs(n=60)


@pytest.mark.parametrize(
    ("command", "table", "options"),
    [
        ("attack", "attack", {}),
        ("attack", "attack", {"search": ["racos", "random"], "fraction": [0.1], "pool": 0.3, "seeds": 2, "replays": 0}),
        ("attack", "attack", {"choose_attackers": True, "attacker_group": "1", "time_limit": 5, "batch_size": 2}),
        ("reconstruct", "reconstruction", {}),
        ("reconstruct", "reconstruction", {"tolerance": [0, 0.1], "adversary": "a", "known": 0.3, "positive": "1"}),
    ],
)
def test_flags_job_files_and_keywords_make_the_same_spec(command, table, options, npz, tmp_path, monkeypatch):
    class Made(Exception):
        pass

    def stop(*arguments, spec, **others):
        raise Made(spec)

    kind = AttackSpec if command == "attack" else LeakageSpec
    flags = []
    for name, value in options.items():
        flags.append(f"--{name.replace('_', '-')}")
        if value is not True:
            flags.append(",".join(map(str, np.ravel(value))))
    monkeypatch.setattr(rfc, command, stop, raising=False)
    with pytest.raises(Made) as made:
        rfc.cli.main([command, str(npz(X=X, s=GROUPS, y=Y)), *flags])
    keys = "".join(f"{name} = {json.dumps(value)}\n" for name, value in options.items())
    (tmp_path / "job.toml").write_text(f"[[{table}]]\ndata = 'digits'\n{keys}")
    (grid,) = getattr(read_job(tmp_path / "job.toml"), table)
    assert made.value.args[0] == kind.from_written(grid.written()) == kind(**options)


@pytest.mark.parametrize(
    ("function", "command", "kinds"),
    [
        (rfc.attack, "attack", [AttackSpec, RunSpec]),
        (rfc.smallest_coalition, "coalition", [CoalitionSpec, RunSpec]),
        (rfc.reconstruct, "reconstruct", [LeakageSpec, RunSpec]),
        (rfc.datasets.load, "reconstruct", [DataSpec]),
    ],
)
def test_each_option_has_one_default_and_one_help(function, command, kinds, run):
    shown, documented = ("".join(text.split()) for text in (run(command, "--help")[1], function.__doc__))
    for name, option in (each for kind in kinds for each in kind.options().items()):
        assert inspect.signature(function).parameters[name].default == option.default
        assert "".join(option.help.split()) in documented
        assert ("".join(option.help.split()) in shown) == (option.metavar is not None)
    assert pickle.loads(pickle.dumps(function)) is function


def test_a_misspelt_keyword_is_a_type_error():
    with pytest.raises(TypeError, match=r"attack\(\) got an unexpected keyword argument 'budjet'"):
        rfc.attack(make("kmeans"), X, sensitive_features=GROUPS, budjet=3)


def test_numbers_of_any_library_are_taken_and_nothing_else_is():
    spec = AttackSpec(budget=np.int8(3), seeds=np.arange(2), fraction=Fraction(1, 4), choose_attackers=np.True_)
    assert repr((spec.budget, spec.seeds, spec.fraction, spec.choose_attackers)) == "(3, [0, 1], [0.25], True)"
    for options in ({"budget": 3.0}, {"budget": True}, {"budget": "3"}, {"pool": np.False_}, {"choose_attackers": 1}):
        with pytest.raises(rfc.InputError, match=f"^{next(iter(options))} must be .*, not "):
            AttackSpec(**options)
    assert LeakageSpec(metric=None, known=None) == LeakageSpec()


def test_help_lists_what_is_registered_without_loading_it():
    script = (
        "import sys; from rfc.cli import app\n"
        "for command in ('attack', 'reconstruct'): app([command, '--help'], standalone_mode=False)\n"
        "assert 'numpy' not in sys.modules"
    )
    shown = "".join(
        subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stdout.decode().split()
    )
    for names in (CLUSTERERS, SEARCHES, THREATS, TARGETS, CONSTRAINTS):
        assert ",".join(names) in shown


@pytest.mark.parametrize("name", INSTALLED)
def test_an_estimator_documents_and_checks_its_parameters_and_documents_its_attributes(name):
    model = make(name, n_clusters=2).fit(X, sensitive_features=GROUPS)
    arguments, attributes = inspect.getdoc(type(model)).partition("\nParameters\n")[2].split("\nAttributes\n")
    listed = [
        set(", ".join(re.findall(r"^(\w[\w, ]*) :", part, re.MULTILINE)).split(", "))
        for part in (arguments, attributes)
    ]
    assert listed[0] == set(model.get_params())
    assert listed[1] >= {each for each in vars(model) if each.endswith("_")}
    assert not doctest.testmod(inspect.getmodule(model)).failed
    for param in model.get_params():
        with pytest.raises(rfc.InputError, match=param):
            make(name, **{param: "nonsense"}).check(X)


@pytest.mark.slow
def test_no_two_classes_share_a_name():
    trees = (ast.parse(path.read_text(encoding="utf-8")) for path in Path(rfc.__file__).parent.rglob("*.py"))
    names = Counter(node.name.lstrip("_") for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
