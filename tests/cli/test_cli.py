import subprocess
import sys

import pytest

from gauss_cli import __version__
from gauss_cli.cli import main
from tests.helpers import PATCHES, gauss, in_one_line, shell


def imports_of(*words):
    command = [sys.executable, "-X", "importtime", "-m", "gauss_cli", *words]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


@pytest.mark.parametrize("name", main.commands)
def test_every_command_has_an_example(name):
    assert f"    gauss {name} " in gauss(name, "--help").stdout.partition("Example")[2]


def test_help_lists_every_command_once_with_its_whole_summary_and_the_stages_first():
    text = in_one_line(gauss("--help").stdout).partition("The stages of an experiment: ")[2]
    assert text.startswith("extract-patches ")
    for name, command in main.commands.items():
        assert text.count(f"{name} {command.help.splitlines()[0]}") == 1


def test_version():
    assert gauss("--version").stdout == f"gauss {__version__}\n"


def test_help_imports_no_numerical_library():
    imported = imports_of("--help")
    assert "click" in imported
    assert not imported & {"numpy", "pydantic", "yaml", "rich"}


def test_a_run_with_nothing_to_do_imports_no_method(finished):
    assert not imports_of("run", PATCHES) & {"scipy", "sklearn", "pandas", "matplotlib"}


def test_the_shell_completes_commands_and_configs(finished):
    def offered(line):
        words = f"COMP_WORDS='{line}' COMP_CWORD={line.count(' ')}"
        return shell(f"_GAUSS_COMPLETE=bash_complete {words} gauss").split()

    assert offered("gauss fi") == ["plain,fit-lp", "plain,fit", "plain,fill"]
    assert offered("gauss run p") == ["plain,photos", "plain,patches.yaml"]
