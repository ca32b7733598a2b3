"""A MkDocs hook that lets pages link to the repository's files by relative path, as plain Markdown does.

Each linked file outside the docs is copied into the site as text. A link to a folder keeps only its label. A link to
nothing is left for MkDocs to report.
"""

import os
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

LINK = re.compile(r"\[(?P<label>[^\]]+)\]\((?P<target>\.\./[^)#]+)(#[^)]*)?\)")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    docs = Path(config.docs_dir).resolve()

    def relinked(link: re.Match[str], folder: Path) -> str:
        target = (folder / link["target"]).resolve()
        if target.is_relative_to(docs) or not target.exists():
            return link[0]
        if target.is_dir():
            return link["label"]
        copy = f"source/{target.relative_to(docs.parent).as_posix()}.txt"
        if files.get_file_from_path(copy) is None:
            # The byte order mark tells browsers the encoding.
            files.append(File.generated(config, copy, content=target.read_text("utf-8").encode("utf-8-sig")))
        return f"[{link['label']}]({Path(os.path.relpath(docs / copy, folder)).as_posix()})"

    for page in files.documentation_pages():
        folder = (docs / page.src_uri).parent
        page.content_string = LINK.sub(lambda link, folder=folder: relinked(link, folder), page.content_string)
    return files
