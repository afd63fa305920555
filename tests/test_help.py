"""What a newcomer is told: `--help`, and the advice after a call of the wrong command."""

import argparse
import shlex
from importlib import import_module

import pytest

from laneproof.cli.main import COMMANDS, main


@pytest.mark.parametrize("command", COMMANDS)
def test_help_explains_each_argument_and_gives_a_valid_example(command, capsys):
    parser = argparse.ArgumentParser()
    import_module(f"laneproof.cli.{command}").configure(parser)
    assert [action.dest for action in parser._actions if not action.help] == []
    with pytest.raises(SystemExit):
        main([command, "--help"])
    program, name, *arguments = shlex.split(capsys.readouterr().out.splitlines()[-1].partition(" > ")[0])
    assert (program, name) == ("laneproof", command)
    parser.parse_args(arguments)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["prove", "examples/tiles.cpp"], "`check` reads C++"),
        (["prove", "moves"], "`laneproof audit moves`"),
        (["check", "examples/tutorial.py"], "`laneproof prove`"),
        (["check", "examples/nibbles.ll"], "`laneproof audit`"),
    ],
)
def test_the_wrong_command_names_the_right_one(laneproof, arguments, advice):
    run = laneproof(*arguments)
    assert (run.status, run.stderr.count("\n")) == (2, 1) and advice in run.stderr
