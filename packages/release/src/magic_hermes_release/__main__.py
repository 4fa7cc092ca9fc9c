"""Run the program, or say which wheel it lacks."""

import sys


def main() -> int:
    try:
        from . import cli
    except ModuleNotFoundError as error:
        sys.exit(f"magic-hermes-release: error: {error.name} is missing from {sys.prefix}")
    return cli.main()


if __name__ == "__main__":
    sys.exit(main())
