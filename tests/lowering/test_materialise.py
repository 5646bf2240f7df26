import pytest

from hlsgen.ir.text import from_text
from hlsgen.ir.verifier import Malformed
from hlsgen.lowering import materialise
from tests.passes.rewrites import cases

CASES = cases("lowering")


@pytest.mark.parametrize("name", CASES)
def test_rewrite(name):
    assert CASES[name].show(CASES[name].run()) == CASES[name].expected


def graph(lines, parameters=""):
    declared = "memory a outside width=32 address_width=1"
    return from_text("\n".join([f"kernel f({parameters}) {{", declared, *lines, "yield", "}"]))


def test_arguments_get_sinks_and_forks_too():
    function = graph(["finish %x, %x"], "%x:0, %y:0")
    materialise.add_forks_and_sinks(function)
    materialise.verify_channels(function)
    assert [type(node).__name__ for node in function.body.nodes] == ["Finish", "Fork", "Sink"]


def allocating(fork="", register=""):
    return [
        f"%0:0, %1:0 = fork {fork} %s",
        "allocation memory=a %0",
        f"%2:0 = orderregister memory=a {register} %1",
        "allocation memory=a %2",
    ]


@pytest.mark.parametrize(
    ("lines", "complaint"),
    [
        ([], "start at <text>:3: a channel has 0 consumers"),
        (["finish %s, %s"], "start at <text>:3: a channel has 2 consumers"),
        (allocating(), "does not share a lazy fork"),
        (allocating("lazy=1", "transparent=1"), "no register stands"),
    ],
)
def test_the_verifier_names_a_breach(lines, complaint):
    with pytest.raises(Malformed, match=complaint):
        materialise.verify_channels(graph(["%s:0 = start", *lines]))
