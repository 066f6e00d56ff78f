"""A local Swift package, with the models as resources."""

from ondevice.bundling.contents import GENERATED, Contents, engine_files
from ondevice.bundling.identifiers import camel_case, identifiers
from ondevice.bundling.sources import Files, sources

_README = """\
# ondevice for iOS and macOS

In Xcode, choose File > Add Package Dependencies > Add Local, and then this folder.

    import Ondevice
    let best = try Bundled.classifier().predict("my crad was declnied")

`Bundled` opens each model that this folder holds, and has enums of the labels, slots and values.
Open a model once, and keep it. A debug build leaves the engine unoptimized and many times slower.
`NOTICE` and `LICENSE` are among the resources, so your app carries them.
"""
_NAMESPACE = """\
// {generated}
import Foundation

/// The models in this package, and the names that they answer with.
public enum Bundled {{{members}}}
"""
_LOADER = """
  /// Open it once, and keep it.
  public static func {kind}() throws -> {type} {{
    let file = Bundle.module.url(
      forResource: "{kind}", withExtension: "{format}", subdirectory: "Models")
    guard let file else {{ throw CocoaError(.fileNoSuchFile) }}
    return try {type}(contentsOf: file)
  }}
"""
# With String as its raw type, two spellings of an accented letter would make two cases equal.
_ENUM = """
  public enum {kind}: CaseIterable, Sendable {{
    {cases}

    /// Exactly as the model gives it.
    public var rawValue: String {{
      switch self {{
      {texts}
      }}
    }}

    /// The case with these very bytes.
    public init?(rawValue: String) {{
      let found = Self.allCases.first {{ $0.rawValue.utf8.elementsEqual(rawValue.utf8) }}
      guard let found else {{ return nil }}
      self = found
    }}
  }}
"""
# Backticks make a name of any keyword, but do not help with these.
_RESERVED = ("allCases", "hash", "hashValue", "init", "rawValue", "self")


def _literal(text: str) -> str:
    escaped = (c if " " <= c <= "~" and c not in '"\\' else f"\\u{{{ord(c):X}}}" for c in text)
    # Swift 6.0 garbles a literal with a zero byte when it optimizes across modules.
    return f'"{"".join(escaped)}"'.replace("\\u{0}", "\\(Unicode.Scalar(UInt8.zero))")


def _enumeration(kind: str, texts: list[str]) -> str:
    names = [f"`{name}`" for name in identifiers(texts, camel_case, _RESERVED)]
    pairs = zip(names, map(_literal, texts), strict=True)
    return _ENUM.format(
        kind=kind,
        cases="\n    ".join(f"case {name}" for name in names),
        texts="\n      ".join(f"case .{name}: return {text}" for name, text in pairs),
    )


def files(contents: Contents) -> Files:
    members = [
        _LOADER.format(kind=kind, type=kind.title(), format=file.format)
        for kind, file in contents.models().items()
    ]
    members += [_enumeration(*each) for each in contents.names().items()]
    bundled = _NAMESPACE.format(generated=GENERATED, members="".join(members))
    engine, resources = engine_files(), contents.model_files() | contents.notices()
    return {
        **sources("swift/"),
        **{f"Sources/Ondevice/Models/{name}": content for name, content in resources.items()},
        "Sources/Ondevice/Bundled.swift": bundled.encode(),
        "Sources/COndevice/ondevice.c": engine["ondevice.c"],
        "Sources/COndevice/include/ondevice.h": engine["ondevice.h"],
        "README.md": _README.encode(),
    }
