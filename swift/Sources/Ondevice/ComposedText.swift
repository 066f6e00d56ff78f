import Foundation

/// A text as the engine reads it: UTF-8 in Unicode NFC.
struct ComposedText {
  let string: String

  init(_ text: String) {
    var composed = text
    if !text.utf8.allSatisfy({ $0 < 0x80 }) {
      composed = text.precomposedStringWithCanonicalMapping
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

extension String {
  /// From bytes that may hold zeros.
  init(bytes: UnsafePointer<CChar>?, size: Int) {
    self.init(decoding: UnsafeRawBufferPointer(start: bytes, count: size), as: UTF8.self)
  }
}
