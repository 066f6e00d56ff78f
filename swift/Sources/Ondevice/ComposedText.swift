import Foundation

/// A text as the engine reads it: UTF-8 in Unicode NFC.
struct ComposedText {
  let string: String

  /// Long text is composed in pieces, as a run of accents takes quadratic time.
  init(_ text: String, scalars: Int = .max) {
    var composed = ""
    var piece = String.UnicodeScalarView()
    var count = 0
    if text.utf8.count <= scalars && text.utf8.allSatisfy({ $0 < 0x80 }) {
      composed = text
    } else {
      for scalar in text.unicodeScalars.prefix(scalars) {
        if count == 2048 || (count >= 1024 && !scalar.joins) {
          composed += String(piece).precomposedStringWithCanonicalMapping
          (piece, count) = (String.UnicodeScalarView(), 0)
        }
        piece.append(scalar)
        count += 1
      }
      composed += String(piece).precomposedStringWithCanonicalMapping
    }
    composed.makeContiguousUTF8()
    string = composed
  }

  func withBytes<Result>(_ body: (UnsafePointer<CChar>, Int) -> Result) -> Result {
    string.withCString { body($0, string.utf8.count) }
  }

  /// The part between two of the engine's offsets.
  func part(_ start: Int, _ end: Int) -> (text: String, range: Range<String.Index>) {
    let bytes = string.utf8
    let lower = bytes.index(bytes.startIndex, offsetBy: start)
    let range = lower..<bytes.index(lower, offsetBy: end - start)
    return (String(decoding: bytes[range], as: UTF8.self), range)
  }
}

/// Leads from the engine's offsets, which must come in order, back to the text as it was typed.
struct TypedPlaces {
  private let typed: String
  // A character with its marks: where it was typed, and its composed bytes with their offset.
  private var cluster: Range<String.Index>
  private var normal: [UInt8] = []
  private var offset = 0

  init(_ text: String) {
    typed = text
    cluster = text.startIndex..<text.startIndex
  }

  mutating func index(_ wanted: Int) -> String.Index {
    let scalars = typed.unicodeScalars
    while wanted > offset + normal.count && cluster.upperBound < scalars.endIndex {
      let marks = scalars[cluster.upperBound...].dropFirst().prefix(2047).prefix { $0.joins }
      offset += normal.count
      cluster = cluster.upperBound..<marks.endIndex
      normal = Array(ComposedText(String(scalars[cluster])).string.utf8)
    }
    let bytes = typed.utf8[cluster]
    let before = normal.prefix(wanted - offset)
    let after = normal.dropFirst(wanted - offset)
    if bytes.starts(with: before) { return bytes.index(bytes.startIndex, offsetBy: before.count) }
    // A place within what composing has changed stands for the cluster's end.
    let unchanged = bytes.suffix(after.count)
    return unchanged.elementsEqual(after) ? unchanged.startIndex : bytes.endIndex
  }
}

extension Unicode.Scalar {
  /// Only marks, and Hangul's vowels and final consonants, compose with what comes before them.
  fileprivate var joins: Bool {
    [.nonspacingMark, .spacingMark, .enclosingMark].contains(properties.generalCategory)
      || (0x1160...0x11FF).contains(value)
  }
}

extension String {
  /// From bytes that may hold zeros.
  init(bytes: UnsafePointer<CChar>?, size: Int) {
    self.init(decoding: UnsafeRawBufferPointer(start: bytes, count: size), as: UTF8.self)
  }
}
