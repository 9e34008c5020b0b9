"""A package's folder as a wheel.

That is a zip file with three small lists. A build backend would start Python in a subprocess, and
import modules by names, such as `build`, that a user's own scripts have too.
"""

import base64
import hashlib
import zipfile
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

TAG = "py3-none-any"
_FIELDS = {
    "description": "Summary",
    "author": "Author",
    "email": "Author-email",
    "url": "Home-page",
    "license": "License",
}


def write_wheel(path: Path, package: Path, meta: dict[str, Any], notices: dict[str, str]) -> None:
    name = package.name
    fields = [
        ("Metadata-Version", "2.4"),
        ("Name", name),
        ("Version", meta["version"]),
        *((field, meta[key]) for key, field in _FIELDS.items() if meta.get(key)),
        ("Requires-Python", distribution("spacy-shact").metadata["Requires-Python"]),
        *(("Requires-Dist", requirement) for requirement in meta["requirements"]),
        *(("License-File", file) for file in notices),
    ]
    # The second group lets spaCy open a saved copy of the pipeline too.
    groups = ("spacy_models", "spacy_factories")
    texts = {
        "METADATA": "".join(f"{key}: {' '.join(str(value).split())}\n" for key, value in fields),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: spacy-shact\nRoot-Is-Purelib: true\nTag: {TAG}\n",
        "entry_points.txt": "".join(f"[{group}]\n{name} = {name}\n" for group in groups),
        **{f"licenses/{file}": text for file, text in notices.items()},
    }
    dist_info, record = f"{name}-{meta['version']}.dist-info", []
    with zipfile.ZipFile(path, "w") as wheel:

        def add(member: str, content: bytes) -> None:
            entry = zipfile.ZipInfo(member)  # with no date, so that equal models give equal wheels
            entry.external_attr = 0o100644 << 16  # a file that all may read
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
            record.append(f'"{member}",sha256={digest.decode()},{len(content)}\n')

        for file in sorted(filter(Path.is_file, package.rglob("*"))):
            add(file.relative_to(package.parent).as_posix(), file.read_bytes())
        for file_name, text in texts.items():
            add(f"{dist_info}/{file_name}", text.encode())
        add(f"{dist_info}/RECORD", "".join([*record, f"{dist_info}/RECORD,,\n"]).encode())
