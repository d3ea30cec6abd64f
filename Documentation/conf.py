# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
from pathlib import Path

project = "xcomm"
version = release = (Path(__file__).parent.parent / "VERSION").read_text().strip()

# rst2man reads these; see tools/make/docs.mk.
exclude_patterns = ["man"]

highlight_language = "none"
# It would turn an option's two hyphens into a dash.
smartquotes = False
html_show_copyright = False
html_theme_options = {"page_width": "72em"}
