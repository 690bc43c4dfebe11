"""Import every benchmark module, so that CI fails if one uses a name that no longer exists."""

import importlib
import pkgutil

import benchmarks


def main() -> None:
    modules = list(pkgutil.walk_packages(benchmarks.__path__, "benchmarks."))
    for module in modules:
        importlib.import_module(module.name)
    print(f"Imported {len(modules)} benchmark modules.")


if __name__ == "__main__":
    main()
