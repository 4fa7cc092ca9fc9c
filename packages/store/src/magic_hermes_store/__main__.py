"""Run the program, or say which wheel it lacks."""

import sys


def main() -> int:
    try:
        from . import cli
    except ModuleNotFoundError as error:
        wheel = str(error.name).replace("_", "-")
        sys.exit(f"error: magic-hermes-store needs {wheel}, which is not in {sys.prefix}")
    return cli.main()


if __name__ == "__main__":
    sys.exit(main())
