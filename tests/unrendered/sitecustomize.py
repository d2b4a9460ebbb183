"""Python loads this in each command that a test starts. Its figures are built, but not rendered."""

import sys
from importlib.machinery import PathFinder, SourceFileLoader


class Loader(SourceFileLoader):
    def exec_module(self, module):
        super().exec_module(module)
        module._rendered = lambda _: (b"png", b"pdf")


class Finder:
    """It waits for the import, which most commands never make."""

    def find_spec(self, name, path, target=None):
        if name != "gauss_cli.report.drawing":
            return None
        spec = PathFinder.find_spec(name, path)
        spec.loader = Loader(name, spec.origin)
        return spec


sys.meta_path.insert(0, Finder())
