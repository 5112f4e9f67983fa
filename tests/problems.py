"""What the graph network would train on, for tests that look at it."""

from polysim.gcn.fit.problem import read_problem
from polysim.gcn.options import Changes, Reading, Start, Task


def problem_of(table, target, **options):
    task, reading, start, changes = (
        {name: options.pop(name) for name in kind._fields if name in options}
        for kind in (Task, Reading, Start, Changes)
    )
    assert not options
    return read_problem(
        table, Task(target, **task), Reading(**reading), Start(**start), Changes(**changes), False
    )
