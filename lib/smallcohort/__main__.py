"""`python -m smallcohort` is the `smallcohort` command."""

from smallcohort.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
