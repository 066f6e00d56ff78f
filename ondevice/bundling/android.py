"""A Gradle module, with the models as assets. The NDK builds its engine with the app."""

import json

from ondevice.bundling.contents import GENERATED, Contents, engine_files
from ondevice.bundling.identifiers import constant_case, identifiers
from ondevice.bundling.sources import Files, sources

_README = """\
# ondevice for Android

Put this folder into your project as `ondevice`, and end `settings.gradle.kts` with this line:

    apply(from = "ondevice/include.gradle")

Import `ondevice.android.*`, and call `Bundled.classifier(context).classify("waht time is it")`.
`Bundled` opens each model that this folder holds, and has enums of the labels, slots and values.
The app needs Android 7 or later. Gradle downloads the NDK and CMake once, to compile the engine.
`NOTICE` and `LICENSE` are among the assets, so your app carries them.
"""
_CLASS = """\
// {generated}
package ondevice.android;

/** The models in this module, and the names that they answer with. */
public final class Bundled {{
  private Bundled() {{}}
{members}}}
"""
_LOADER = """
  /** Load it once, off the main thread, and close it when done. */
  public static {type} {kind}(android.content.Context context) {{
    return {type}.fromAsset(context, "ondevice/{kind}.model");
  }}
"""
_ENUM = """
  public enum {kind} {{
    {constants};

    /** Exactly as the model gives it. */
    public final String text;

    {kind}(String text) {{
      this.text = text;
    }}

    /** The constant for a text that the model gave. */
    public static {kind} of(String text) {{
      for ({kind} each : values()) {{
        if (each.text.equals(text)) {{
          return each;
        }}
      }}
      throw new IllegalArgumentException("The bundled model has no {noun} " + text + ".");
    }}
  }}
"""


def _enumeration(kind: str, texts: list[str]) -> str:
    # JSON's escapes are Java's. It never uses \u for a quote or a new line, which would end it.
    pairs = zip(identifiers(texts, constant_case), map(json.dumps, texts), strict=True)
    constants = ",\n    ".join(f"{name}({text})" for name, text in pairs)
    return _ENUM.format(kind=kind, noun=kind.lower(), constants=constants)


def files(contents: Contents) -> Files:
    members = [_LOADER.format(kind=kind, type=kind.title()) for kind in contents.models()]
    members += [_enumeration(*each) for each in contents.names().items()]
    bundled = _CLASS.format(generated=GENERATED, members="".join(members))
    # Gradle would store a name that ends in .tflite uncompressed.
    assets = {f"{kind}.model": file.content for kind, file in contents.models().items()}
    assets |= contents.notices()
    return {
        **sources("android_demo/library/"),
        **engine_files(),
        **{f"src/main/assets/ondevice/{name}": content for name, content in assets.items()},
        "src/main/java/ondevice/android/Bundled.java": bundled.encode(),
        "README.md": _README.encode(),
    }
