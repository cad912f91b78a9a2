"""Run the examples in the README and the manual, and check their links and signatures.

On a page, `<!-- now: ... -->` sets the clock, and `<!-- file: ... -->` saves the block that follows. `<!-- prepare: ...
-->` runs shell commands. /srv and /mnt in an example are mapped to subdirectories of `tmp_path`.
"""

import doctest
import inspect
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from harness.cli_harness import PROJECT_ROOT, invoke_cli
from harness.markers import RESTIC

import hanoi_rotation
from hanoi_rotation.system import disks

PAGES = [PROJECT_ROOT / "README.md", PROJECT_ROOT / "CHANGELOG.md", *sorted((PROJECT_ROOT / "docs").rglob("*.md"))]
DIRECTIVE_PATTERN = re.compile(
    r"<!-- now: (\S+) -->|<!-- prepare:(.*?)-->|(?:<!-- file: (\S+) -->\n)?```(\w+)\n(.*?)```", re.DOTALL
)


def iter_runnable_pages():
    for page in PAGES:
        text = page.read_text("utf-8")
        if re.search("```(console|pycon)", text):
            uses_restic = re.search(r"^\$ .* --with restic", text, re.MULTILINE)
            yield pytest.param(page, id=page.name, marks=RESTIC.marks if uses_restic else ())


@pytest.mark.filterwarnings("ignore::hanoi_rotation.RotationWarning")
@pytest.mark.parametrize("page", list(iter_runnable_pages()))
def test_examples_print_the_documented_output(page, monkeypatch, tmp_path):
    shutil.copytree(PROJECT_ROOT / "examples", "examples")
    monkeypatch.setenv("RESTIC_PASSWORD", "open sesame")
    monkeypatch.setattr(disks, "is_on_system_disk", lambda *_: False)
    for now, setup_script, file_name, language, code_block in DIRECTIVE_PATTERN.findall(page.read_text("utf-8")):
        if now:
            monkeypatch.setenv("HANOI_ROTATION_NOW", now)
        elif setup_script:
            subprocess.run(["sh", "-ec", setup_script], check=True, capture_output=True)
        elif file_name:
            Path(file_name).write_text(code_block, encoding="utf-8")
        elif language == "pycon":
            parsed_doctest = doctest.DocTestParser().get_doctest(code_block, {}, page.name, None, 0)
            assert doctest.DocTestRunner().run(parsed_doctest).failed == 0
        elif language == "console":
            for example in re.split(r"^\$ hanoi-rotation ", code_block, flags=re.MULTILINE)[1:]:
                assert_example_output(example, root_directory=tmp_path)


def assert_example_output(example, root_directory):
    """Run the command on the first line of `example`, and assert that its output matches the remaining lines.

    `...` is a wildcard. Paths under /srv and /mnt are mapped into `root_directory`.
    """
    command, _, expected_output = example.partition("\n")
    result = invoke_cli(
        *(
            f"{root_directory}{argument}" if argument.startswith(("/srv", "/mnt")) else argument
            for argument in shlex.split(command)
        )
    )
    actual_output = result.out + re.sub("Note: (From now on|So that a lost journal).*\n", "", result.err)
    actual_output = actual_output.replace(f"{root_directory}/srv", "/srv").replace(f"{root_directory}/mnt", "/mnt")
    assert result.code != 2, actual_output
    assert re.fullmatch(".*".join(map(re.escape, expected_output.split("..."))), actual_output, re.DOTALL), (
        actual_output
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target_path = page.parent / path if path else page
        assert target_path.exists(), path
        assert not anchor or anchor in extract_anchors(target_path), f"{path}#{anchor}"


def extract_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_ci_runs_the_test_command_of_the_readme():
    command = next(line for line in PAGES[0].read_text("utf-8").splitlines() if line.endswith("/pytest"))
    assert command in (PROJECT_ROOT / ".ci" / "run").read_text()


def test_documented_signatures_match_the_api():
    page = (PROJECT_ROOT / "docs" / "reference" / "python.md").read_text("utf-8").partition("```\n\n")[2]
    documented_calls = re.findall(r"`(?:hanoi_rotation\.)?(\w+)\(([^`]*)\)`", page)
    for name, documented_parameters in documented_calls:
        function = getattr(hanoi_rotation.Rotation, name, None) or getattr(hanoi_rotation, name)
        actual_parameters = inspect.signature(function).parameters
        for parameter in inspect.signature(eval(f"lambda {documented_parameters}: None")).parameters.values():
            assert (parameter.kind, parameter.default) == (
                actual_parameters[parameter.name].kind,
                actual_parameters[parameter.name].default,
            )
    assert len(documented_calls) > 15


def test_tape_guide_contains_the_example_config():
    config = re.sub(r"\A(#.*\n)+", "", (PROJECT_ROOT / "examples" / "tape-shop.toml").read_text("utf-8"))
    assert config in (PROJECT_ROOT / "docs" / "guides" / "tapes-and-a-courier.md").read_text("utf-8")
