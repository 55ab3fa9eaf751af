"""The flags that say how a document is read."""

from argparse import ArgumentParser

from inward.cli import add_param_option


def add_recipe_options(parser: ArgumentParser) -> None:
    """Add `--model`, `--profile` and `--param`, which `find_subject` takes."""
    add_model_option(parser)
    parser.add_argument(
        "--profile",
        help="the internalizer (default: the first that takes the model and parameters)",
    )
    add_param_option(parser)


def add_model_option(parser: ArgumentParser) -> None:
    """Add `--model`."""
    parser.add_argument(
        "--model", help="an adopted name, a path, ORG/REPO, ORG/REPO:Q4_K_M or ollama:NAME:TAG"
    )
