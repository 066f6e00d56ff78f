"""The npm package with the models inside, and one page that shows the classifier."""

import base64
import hashlib
import json
import re
from pathlib import Path

from ondevice.bundling.contents import GENERATED, Contents
from ondevice.bundling.identifiers import constant_case, identifiers
from ondevice.bundling.sources import Files, sources
from ondevice.bundling.web_build import compiled
from ondevice.errors import OndeviceError
from ondevice.files import PathLike
from ondevice.runtime.container import ModelFile
from ondevice.version import version

MOST_EXAMPLES = 12

_README = """\
# ondevice for the web and Node

Put this folder into your project as `ondevice`, and run `npm install ./ondevice` there.

    import { classifier } from "ondevice/bundled";
    const { label, score, sure } = (await classifier()).predict("my crad was declnied");

`ondevice/bundled` opens each model that it holds, and has constants for labels, slots and values.
With a classifier, `page.html` shows it: the page opens from disk, and holds the model.
`NOTICE` and `LICENSE` go with your app.
"""
# A model inside the script needs no setting in any bundler, and no file server.
_SCRIPT = """\
import {{ load, loadCorrector }} from "./index.js";

function bytes(base64) {{
  const binary = atob(base64);
  return new Uint8Array(binary.length).map((_, i) => binary.charCodeAt(i));
}}
{}"""
_LOADERS = {"classifier": "load", "corrector": "loadCorrector"}


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _module(contents: Contents) -> Files:
    """bundled.js and its types."""
    script, types = "", 'import type { Classifier, Corrector } from "./index.js";\n'
    for kind, texts in contents.names().items():
        pairs = list(zip(identifiers(texts, constant_case), map(json.dumps, texts), strict=True))
        values = "".join(f"  {name}: {text},\n" for name, text in pairs)
        fields = "".join(f"  readonly {name}: {text};\n" for name, text in pairs)
        script += f"\nexport const {kind} = Object.freeze({{\n{values}}});\n"
        types += f"\nexport declare const {kind}: {{\n{fields}}};\n"
        types += f"export type {kind} = (typeof {kind})[keyof typeof {kind}];\n"
    for kind, file in contents.models().items():
        opening = f'{_LOADERS[kind]}(bytes("{_base64(file.content)}"))'
        script += f"\nexport const {kind} = () => {opening};\n"
        types += "\n/** Open it once, and keep it. */\n"
        types += f"export declare function {kind}(): Promise<{kind.title()}>;\n"
    texts_by_name = {"bundled.js": _SCRIPT.format(script), "bundled.d.ts": types}
    return {name: f"// {GENERATED}\n{text}".encode() for name, text in texts_by_name.items()}


def _manifest(package: Files) -> bytes:
    manifest = json.loads(sources("web/")["package.json"])
    del manifest["devDependencies"], manifest["prettier"]
    manifest["exports"]["./bundled"] = {"types": "./bundled.d.ts", "default": "./bundled.js"}
    manifest |= {"version": version(), "files": sorted(package)}
    return f"{json.dumps(manifest, indent=2)}\n".encode()


def read_examples(path: PathLike) -> list[str]:
    try:
        lines = Path(path).read_text("utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        raise OndeviceError(f"{path} cannot be read: {error}. Give a UTF-8 text file.") from None
    examples = [line for line in lines if line.strip()]
    if len(examples) > MOST_EXAMPLES:
        raise OndeviceError(
            f"{path} has {len(examples)} lines, and whoever gets the page can read them all. "
            f"Give up to {MOST_EXAMPLES} texts, one to a line."
        )
    return examples


def _page(contents: Contents, classifier: ModelFile, script: str) -> bytes:
    def allowed(code: str) -> str:
        return f"'sha256-{_base64(hashlib.sha256(code.encode()).digest())}'"

    shown = {
        "name": Path(classifier.path).name,
        "model": _base64(classifier.content),
        **({"corrector": _base64(contents.corrector.content)} if contents.corrector else {}),
        "examples": contents.examples,
        "notices": b"\n\n".join(contents.notices().values()).decode(),
    }
    data = json.dumps(shown).replace("<", "\\u003c")
    # A browser hashes a style with plain line ends, whatever git gave this copy.
    page = {
        name: text.decode().replace("\r\n", "\n") for name, text in sources("web/page/").items()
    }
    parts = {
        # The browser itself then keeps the page off the network, and runs no other script.
        "{{policy}}": f"default-src 'none'; script-src {allowed(script)} 'wasm-unsafe-eval'; "
        f"style-src {allowed(page['page.css'])}; img-src data:; "
        "base-uri 'none'; form-action 'none'",
        "<!--style-->": f"<style>{page['page.css']}</style>",
        "<!--scripts-->": f'<script id="contents" type="application/json">{data}</script>'
        f'<script type="module">{script}</script>',
    }
    return re.sub(r"{{\w+}}|<!--\w+-->", lambda mark: parts[mark[0]], page["page.html"]).encode()


def files(contents: Contents) -> Files:
    built = compiled()
    package = {path.name: path.read_bytes() for path in (built / "package").iterdir()}
    package |= _module(contents) | contents.notices()
    folder = package | {"package.json": _manifest(package), "README.md": _README.encode()}
    # Only Workers need it, and among the package's files it would double the tarball.
    folder["engine.wasm"] = (built / "engine.wasm").read_bytes()
    if contents.classifier:
        script = (built / "main.js").read_text("utf-8")
        folder["page.html"] = _page(contents, contents.classifier, script)
    return folder
