"""Writes LICENSE-CRATES: the license texts of the Rust crates in the wheel. With --check, only compares."""

import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LICENSE_FILE = re.compile(
    r"(licen[cs]e|copying|copyright|notice|unlicense)(?!.*\.(rs|py|toml)$)", re.IGNORECASE
)


def cargo(*arguments):
    return subprocess.run(
        ["cargo", *arguments, "--locked"], cwd=ROOT, stdout=subprocess.PIPE, check=True
    ).stdout


def linked_crates():
    """The packages that are compiled into the extension on any platform. Macros and build tools are not."""
    options = ["--edges", "normal,no-proc-macro", "--target", "all", "--prefix", "none"]
    tree = cargo("tree", "--package", "ancestral-bindings", *options).decode()
    linked = set(re.findall(r"^(\S+) v(\S+)", tree, re.MULTILINE))
    packages = json.loads(cargo("metadata", "--format-version", "1"))["packages"]
    return [
        package
        for package in packages
        if package["source"] and (package["name"], package["version"]) in linked
    ]


def license_texts(package):
    """Those of the crate, and of the C code that it bundles."""
    files = sorted(Path(package["manifest_path"]).parent.rglob("*"))
    texts = [
        path.read_text(encoding="utf-8") for path in files if path.is_file() and LICENSE_FILE.match(path.name)
    ]
    return texts or [f"This crate has no license file. It is licensed as {package['license']}."]


def notices():
    """Each text once, under the names of the crates that have it."""
    by_words = {}
    for package in sorted(linked_crates(), key=lambda package: (package["name"], package["version"])):
        for text in license_texts(package):
            _, names = by_words.setdefault(" ".join(text.split()), (text.strip("\n"), {}))
            names[f"{package['name']} ({package['license']})"] = None
    parts = ["The extension module of ancestral contains these Rust crates, under these licenses.\n"]
    for text, names in by_words.values():
        parts.append("\n".join(["=" * 80, *names, "-" * 80, text, ""]))
    return "\n".join(parts)


if __name__ == "__main__":
    path = ROOT / "LICENSE-CRATES"
    if "--check" not in sys.argv:
        path.write_text(notices(), encoding="utf-8")
    elif path.read_text(encoding="utf-8") != notices():
        sys.exit("LICENSE-CRATES does not match Cargo.lock; run: make licenses")
