"""Sphinx's settings. In a checkout: ``sphinx-build -W docs build/site``."""

import boltzcore

project, release = "boltzcore", boltzcore.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False
myst_heading_anchors = 3  # links to headings work as on GitHub, and are checked

default_role = "py:obj"
python_maximum_signature_line_length = 88
autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_default_options = {"members": True, "inherited-members": "tuple,BaseEstimator"}
strip_signature_backslash = True  # or else fitted attributes lose their last underscore
napoleon_use_ivar = True
napoleon_use_rtype = False


def is_left_out(app, what, name, member, skip, options):
    """Members that scikit-learn or a named tuple documents, and not boltzcore."""
    is_inherited = (getattr(member, "__module__", None) or "").startswith("sklearn")
    is_field = (getattr(member, "__doc__", None) or "").startswith("Alias for field")
    return True if is_inherited or is_field else None


def setup(app):
    app.connect("autodoc-skip-member", is_left_out)
