"""`python -m benchmark_core` is the `stepmark` command."""

from .cli.main import main

main()
