"""Write reference.md from the docstrings: `python docs/build_reference.py`."""

import inspect
import re
import textwrap
from pathlib import Path

import quickwood

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """# API reference

This page is built from the docstrings, which `help()` shows too. A parameter or a method that
several estimators share is described under the first of them. Examples assume that the name they
describe is imported, and NumPy as `np`.
"""
FIRST = ["RandomForestClassifier", "RandomForestRegressor", "RandomForestQuantileRegressor"]


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("quickwood")


def signature(function):
    shown = [
        parameter.replace(annotation=parameter.empty)
        for name, parameter in inspect.signature(function).parameters.items()
        if name != "self"
    ]
    return re.sub(r"<class '(.+?)'>", r"\1", str(inspect.Signature(shown)))


def as_markdown(doc, described):
    """From NumPy's layout. Entries that are in `described` are left out, and others join it."""
    blocks, is_list = [], False
    for block in doc.split("\n\n"):
        if heading := re.match(r"(\w+)\n-+\n", block):
            is_list, block = heading[1] in {"Parameters", "Attributes"}, block[heading.end() :]
            blocks += [f"*{heading[1]}*"] if is_list else []
        if block.startswith(">>>"):
            blocks.append(f"```pycon\n{block}\n```")
        elif not is_list:
            blocks.append(block)
        else:
            head, *meaning = map(str.strip, block.split("\n"))
            name, _, kind = re.sub(r", default=.*", "", head).partition(" : ")
            entry = f"- `{name}`{f' ({kind})' if kind else ''}: {' '.join(meaning)}"
            blocks += [] if entry in described else [entry]
            described.add(entry)
    text = re.sub(r"(?m)^(- .*)\n\n(?=- )", r"\1\n", "\n\n".join(blocks))
    return re.sub(r"\n\n\*\w+\*(?!\n\n- )", "", text)


def list_members(kind):
    for name, member in inspect.getmembers_static(kind):
        function = getattr(member, "fget", None) or getattr(member, "func", member)
        if name[0] != "_" and inspect.isfunction(function) and is_ours(function):
            yield name, function, "" if function is not member else signature(function)


def describe(name, thing, described):
    yield f"### {name}"
    if is_ours(thing) and (inspect.isfunction(thing) or hasattr(thing, "fit")):
        call = textwrap.fill(name + signature(thing), 100, subsequent_indent="    ")
        yield f"```python\n{call}\n```"
    yield as_markdown(inspect.getdoc(thing), described if inspect.isclass(thing) else set())
    shared = []
    for member, function, call in list_members(thing) if inspect.isclass(thing) else ():
        if function in described:
            shared.append(f"`{member}`")
        elif function.__doc__:
            described.add(function)
            yield f"**`.{member}{call}`**"
            yield as_markdown(inspect.getdoc(function), set())
    if shared:
        yield f"As above: {', '.join(shared)}."


def list_parts():
    public = {name: getattr(quickwood, name) for name in [*FIRST, *quickwood.__all__]}
    functions = {name: thing for name, thing in public.items() if inspect.isfunction(thing)}
    estimators = {name: thing for name, thing in public.items() if hasattr(thing, "fit")}
    returned = [inspect.signature(each).return_annotation for each in functions.values()]
    others = [each for each in [*returned, *public.values()] if inspect.isclass(each)]
    yield "Estimators", estimators
    yield "Functions", functions
    yield (
        "Results and errors",
        {c.__name__: c for c in others if is_ours(c) and not hasattr(c, "fit")},
    )
    for title, module in ("Pictures", quickwood.plot), ("Clusters", quickwood.dask):
        prefix = module.__name__.removeprefix("quickwood.")
        yield title, {f"{prefix}.{name}": getattr(module, name) for name in module.__all__}


def build():
    contents, blocks, described = [], [], set()
    for title, things in list_parts():
        links = (f"[`{name}`](#{name.lower().replace('.', '')})" for name in things)
        contents.append(f"- **{title}:** {', '.join(links)}")
        blocks.append(f"## {title}")
        blocks += [block for each in things.items() for block in describe(*each, described)]
    return "\n\n".join([INTRODUCTION.strip(), "\n".join(contents), *blocks]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(build(), encoding="utf-8")
