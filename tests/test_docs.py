"""The manual is run, and held against the code. CONTRIBUTING.md says how examples are written."""

import inspect
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer

import ftcc_core
from conftest import record_install
from ftcc_core.cli.app import build_app
from ftcc_core.demo import TICKETS
from ftcc_core.members.spec import declared_options
from ftcc_core.plugin.hookspec import Compressor
from ftcc_core.plugin.registry import built_in_names, load_plugin

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]}
BLOCK = re.compile(r"^ *```(\w*)(?: file=(\S+))?\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
HOOKS = {name: hook for name, hook in vars(Compressor).items() if inspect.isfunction(hook)}


def page(name):
    return PAGES[name].read_text(encoding="utf-8")


def step(language, file, code):
    """One block as a line of Python. A plugin's folder is installed by the record that pip would leave."""
    code = inspect.cleandoc("\n" + code) + "\n"
    if file:
        return f"__import__('pathlib').Path({file!r}).write_text({code!r}, encoding='utf-8')"
    if language == "python":
        return f"exec(compile({code!r}, 'example', 'exec'))"
    if language == "sh":
        return f"__import__('subprocess').run(['bash', '-ec', {code!r}], check=True)"
    folders = re.findall(r"pip install (?:-e )?(\./\S+)", code) if language == "console" else []
    return "\n".join(f"__import__('runpy').run_path({__file__!r})['install']({folder!r})" for folder in folders)


def install(folder):
    site = Path(os.environ["SITE"])
    project = tomllib.loads(Path(folder, "pyproject.toml").read_text())["project"]
    record_install(site, project["name"], project["entry-points"]["ftcc.compressors"])
    for module in Path(folder).glob("ftcc_*.py"):
        (site / module.name).symlink_to(module.resolve())


@pytest.mark.parametrize("name", PAGES)
def test_the_examples_run(name, tmp_path):
    blocks = BLOCK.findall(page(name))
    assert {language for language, _, _ in blocks} <= {"python", "sh", "console", "text", "toml", "json"}
    folder, site = tmp_path / "work", tmp_path / "site"
    site.mkdir()
    shutil.copytree(DOCS / "examples", folder / "examples")
    shutil.copy(TICKETS, folder)
    environment = {
        **os.environ,
        "SITE": str(site),
        "PYTHONPATH": os.pathsep.join([str(site), str(ROOT / "tests")]),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    }
    command = [sys.executable, "-c", "\n".join(step(*block) for block in blocks)]
    done = subprocess.run(command, cwd=folder, env=environment, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


def test_the_tutorial_builds_the_lzma_example():
    (code,) = [code for _, file, code in BLOCK.findall(page("plugin-tutorial.md")) if file]
    assert code == (DOCS / "examples/ftcc-lzma/ftcc_lzma.py").read_text()


def test_each_hook_is_documented_with_its_signature():
    def signature(name, hook):
        whole = inspect.signature(hook)
        own = whole.replace(parameters=list(whole.parameters.values())[1:])
        return name + re.sub(r"\w+\.", "", str(own))

    documented = re.findall(r"^### (\w+)\n\n`(.*?)`", page("hooks.md"), re.MULTILINE | re.DOTALL)
    assert {name: " ".join(text.split()) for name, text in documented} == {
        name: signature(name, hook) for name, hook in HOOKS.items()
    }


def test_each_field_of_a_description_and_an_option_is_documented():
    fields = [*inspect.signature(ftcc_core.Description).parameters, *inspect.signature(ftcc_core.Option).parameters]
    assert [field for field in fields if f"`{field}`" not in page("hooks.md")] == []


def commands(group, path="ftcc"):
    for name, command in group.commands.items():
        yield f"{path} {name}", command
        if hasattr(command, "commands"):
            yield from commands(command, f"{path} {name}")


def test_each_command_and_its_options_are_documented():
    every = "\n".join(map(page, PAGES))
    missing = []
    for name, command in commands(typer.main.get_command(build_app())):
        missing += [name] * (name not in page("cli.md"))
        for flags in [parameter.opts for parameter in command.params if parameter.opts[0].startswith("-")]:
            if not any(re.search(rf"(?<![\w-]){flag}(?![\w-])", every) for flag in flags):
                missing.append(f"{name} {flags[0]}")
    assert missing == []


def test_each_member_option_is_documented():
    options = {option.name for name in built_in_names() for option in declared_options(load_plugin(name))}
    every = "\n".join(map(page, PAGES))
    assert sorted(option for option in options if not re.search(rf"`{option}[`=]", every)) == []


def test_each_public_name_is_documented():
    members = [name for name in dir(ftcc_core.Classifier) if not name.startswith("_")]
    spans = " ".join(re.findall(r"`([^`\n]+)`", page("library.md")))
    assert [name for name in [*ftcc_core.__all__, *members] if not re.search(rf"\b{name}\b", spans)] == []


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    broken = []
    for path in {*PAGES.values(), *ROOT.glob("*.md"), *DOCS.glob("examples/*/*.md")}:
        prose = BLOCK.sub("", path.read_text(encoding="utf-8"))
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = path.parent / file if file else path
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{path.name}: {file}#{anchor}")
    assert broken == []
    assert [name for name in PAGES if name != "README.md" and f"docs/{name}" not in page("README.md")] == []
