"""`python -m quickwood` is the `quickwood` command."""

from .cli.main import main

if __name__ == "__main__":
    main(prog_name="quickwood")
