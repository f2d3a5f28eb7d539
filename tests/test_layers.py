"""Which folders of src/ may include which: the rules of docs/architecture.md."""

import graphlib
import posixpath
import re

import pytest
from harness import ROOT

ORDER = re.findall(r"subdir\('src/(\w+)'\)", (ROOT / "meson.build").read_text())
LOADING = {"format", "model", "gpu", "import", "load"}
# What a folder may not include, though it comes earlier.
UNSEEN = {"format": {"store"}, "model": {"format"}, "gpu": {"format"},
          "analysis": LOADING, "sql": LOADING, "timeline": LOADING | {"sql"},
          "cli": set(ORDER) - {"cli"}, "layer": set(ORDER) - {"base", "layer"}}
# The layer links with nothing of the library's, so it and the recorder share headers that need no code.
SHARED_WITH_LAYER = {"record": r"layer/protocol\.h", "layer": r"format/proto/\w+\.h"}


@pytest.fixture(scope="module")
def tree():
    """The text of each source file, by its path in src/."""
    src = ROOT / "src"
    return {str(path.relative_to(src)): path.read_text() for path in src.rglob("*")
            if path.suffix in (".c", ".h", ".def")}


def includes(tree):
    """Pairs of a file and a file of the tree that it includes, however it spells the path."""
    for path, text in tree.items():
        for name in re.findall(r'(?m)^\s*#\s*include\s*["<](.*?)[">]', text):
            places = map(posixpath.normpath, [posixpath.join(posixpath.dirname(path), name), name])
            if header := next((place for place in places if place in tree), None):
                yield path, header


def is_allowed(path, header):
    ours, theirs = path.split("/"), header.split("/")
    if re.fullmatch(SHARED_WITH_LAYER.get(ours[0], ""), header):
        return True
    if ours[0] == theirs[0] == "format" and len(theirs) > 2:
        return ours[1] == theirs[1]
    return ORDER.index(theirs[0]) <= ORDER.index(ours[0]) and theirs[0] not in UNSEEN.get(ours[0], ())


def wrong_includes(tree):
    return [pair for pair in includes(tree) if not is_allowed(*pair)]


def order_subfolders(tree):
    """Raises CycleError if the subfolders of one folder include each other."""
    sorter = graphlib.TopologicalSorter()
    for pair in includes(tree):
        ours, theirs = map(posixpath.dirname, pair)
        if ours != theirs and "/" in ours and "/" in theirs:
            sorter.add(ours, theirs)
    return list(sorter.static_order())


def test_every_folder_has_a_place_in_the_order(tree):
    assert {path.split("/")[0] for path in tree} == set(ORDER)


def test_a_folder_includes_only_those_above_it(tree):
    assert wrong_includes(tree) == []


def test_subfolders_include_each_other_in_one_direction(tree):
    order = order_subfolders(tree)
    assert order.index("analysis/frames") < order.index("analysis/why")


@pytest.mark.parametrize("path, line", [
    ("base/new.c", '#include "store/store.h"'),
    ("base/new.c", '#  include "../store/store.h"'),
    ("base/new.c", "#include <store/store.h>"),
    ("store/tables/new.def", '#include "model/threads.h"'),
    ("format/text/new.c", '#include "store/store.h"'),
    ("format/text/new.c", '#include "format/proto/wire.h"'),
    ("gpu/drivers/new.c", '#include "format/format.h"'),
    ("timeline/new.c", '#include "model/threads.h"'),
    ("record/new.c", '#include "layer/device.h"'),
    ("layer/new.c", '#include "store/store.h"'),
    ("cli/new.c", '#include "../base/str.h"')])
def test_an_include_against_the_order_is_found(tree, path, line):
    assert [found for found, _ in wrong_includes({**dict.fromkeys(tree, ""), path: line})] == [path]


def test_a_cycle_of_subfolders_is_found(tree):
    with pytest.raises(graphlib.CycleError):
        order_subfolders({**tree, "analysis/frames/new.c": '#include "analysis/why/explainer.h"'})
