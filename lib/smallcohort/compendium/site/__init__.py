"""A run's findings, its notebooks, the manual and an API reference, as pages that load nothing from the network."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from smallcohort.compendium.runner import find_notebooks
from smallcohort.compendium.site.pages import write_sources
from smallcohort.errors import InputError, MissingLibrary
from smallcohort.paths import hide_from_git


def build_site(folder: Path) -> Path:
    """Write the pages to `build/site/` under an output folder, and return the first."""
    if not find_notebooks(folder=folder):
        raise InputError(f"There are no notebooks in {folder / 'notebooks'}. Run them first.")
    try:
        import latex2mathml  # noqa: F401
        import myst_nb  # noqa: F401
        import sphinx_book_theme  # noqa: F401
        from sphinx.cmd.build import build_main
    except ImportError as error:
        raise MissingLibrary(f'The site needs {error.name}. In a clone, run: pip install ".[site]"') from error

    site = folder / "build" / "site"
    shutil.rmtree(site, ignore_errors=True)
    hide_from_git(site)
    with TemporaryDirectory(dir=site) as scratch:  # a user's results must stay under their own folder
        write_sources(folder, source := Path(scratch) / "source")
        built = Path(scratch) / "html"
        if build_main(["-q", "-c", str(Path(__file__).parent), "-d", f"{scratch}/trees", str(source), str(built)]):
            raise InputError("Sphinx could not build the site. Its message is above.")
        shutil.copytree(built, site, dirs_exist_ok=True)
    return site / "index.html"
