import Foundation

/// What tests/conformance/record.py writes. `make test-swift` names its folder.
struct Cases: Decodable {
  struct Tolerances: Decodable { let score, slot, weight, probability: Float }

  struct Refusal: Decodable {
    let file: String
    let status: Int
  }

  struct Model<Case: Decodable>: Decodable {
    let file: String
    let engine: Bool
    let labels, slots: [String]?
    let threshold: Double?
    let multiLabel: Bool?
    let cases: [Case]
  }

  struct Word: Decodable {
    struct Alternative: Decodable {
      let text: String
      let probability: Float
    }
    let text: String
    let start, end: Int
    let name, value: String?
    let weight, score: Float?
    let change: Bool?
    let alternatives: [Alternative]?
  }

  struct Classified: Decodable {
    struct Explanation: Decodable {
      let label: Int
      let words: [Word]
    }
    let text, nfc: String
    let scores: [Float]
    let label: Int
    let sure: Bool
    let sureLabels: [Int]
    let slots: [Word]
    let explanations: [Explanation]
  }

  struct Corrected: Decodable {
    let text, nfc, corrected: String
    let keep: [String]
    let caution: Float
    let typing: Bool
    let words: [Word]
  }

  let tolerances: Tolerances
  let classifiers: [Model<Classified>]
  let correctors: [Model<Corrected>]
  let refused: [Refusal]

  /// A Swift string cannot hold half a surrogate pair. This stands for one, in cases to be skipped.
  static let surrogate: Unicode.Scalar = "\u{E123}"

  static let all = Result { try read() }

  static func url(_ file: String) -> URL {
    let folder = ProcessInfo.processInfo.environment["ONDEVICE_CONFORMANCE"] ?? "."
    return URL(fileURLWithPath: folder).appendingPathComponent(file)
  }

  private static func read() throws -> Cases {
    let high = #"\\ud[89ab][0-9a-f]{2}"#
    let low = #"\\ud[c-f][0-9a-f]{2}"#
    let json = try String(contentsOf: url("cases.json"), encoding: .utf8)
    let whole = try NSRegularExpression(pattern: "\(high)(?!\(low))|(?<!\(high))\(low)")
      .stringByReplacingMatches(
        in: json, range: NSRange(0..<json.utf8.count), withTemplate: #"\\ue123"#)
    let decoder = JSONDecoder()
    decoder.keyDecodingStrategy = .convertFromSnakeCase
    return try decoder.decode(Cases.self, from: Data(whole.utf8))
  }
}
