"""The manual, as Sphinx builds it: sphinx-build -W -c docs . site"""

project = "bayesprior"
copyright = "the bayesprior contributors"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

# The source is the whole repository, so that one link serves both there and on the site.
root_doc = "docs/index"
include_patterns = ["CHANGELOG.md", "docs/*.md", "notebooks/*.ipynb", "notebooks/published/*.ipynb"]
exclude_patterns = [".*", "site", "jupyter_execute"]

myst_heading_anchors = 3
nb_execution_mode = "off"  # docs/pictures.py runs the notebooks
autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
napoleon_use_ivar = True
default_role = "literal"

html_theme, html_title = "furo", "bayesprior"
html_static_path = html_css_files = ["style.css"]
