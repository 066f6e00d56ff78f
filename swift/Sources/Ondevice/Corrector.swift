import COndevice
import Foundation

public struct Alternative: Hashable, Sendable {
  public let text: String
  public let probability: Float
}

/// A word, number or punctuation mark, or two words that are likely to be one.
public struct WordPosterior: Hashable, Sendable {
  public let text: String
  /// Its place in the posterior's `text`.
  public let range: Range<String.Index>
  /// Whether the first alternative replaces the word.
  public let change: Bool
  /// Best first. The word as typed is one, if it is likely.
  public let alternatives: [Alternative]
}

public struct Posterior: Hashable, Sendable {
  /// The text in Unicode NFC.
  public let text: String
  public let words: [WordPosterior]
}

/// The English corrector's file, or one from `ondevice distill`. Threads may share one, and take
/// turns.
///
/// `keep` names words to leave as they are typed, in any case and with or without "'s". With a
/// `caution` from 0 to 1, a word is replaced only if the replacement is likelier than that. With
/// `typing`, the text is still being typed, so a word at its very end is left alone.
public final class Corrector: @unchecked Sendable {
  private let model: OpaquePointer
  private let state: OpaquePointer
  private let lock = NSLock()
  private var kept: [String] = []

  public convenience init(contentsOf url: URL) throws {
    try self.init(data: Data(contentsOf: url))
  }

  public init(data: Data) throws {
    let model = try openModel(data, with: ondevice_corrector_open)
    guard let state = ondevice_corrector_state_new(model) else {
      ondevice_corrector_close(model)
      throw OndeviceError.noMemory
    }
    self.model = model
    self.state = state
  }

  deinit {
    ondevice_corrector_state_free(state)
    ondevice_corrector_close(model)
  }

  /// The text with its misspelled words replaced, in Unicode NFC and otherwise unchanged.
  public func correct(
    _ text: String, keep: [String] = [], caution: Float = 0, typing: Bool = false
  ) throws -> String {
    try run(ComposedText(text), keep, caution, typing) { bytes, size, options in
      var out = [CChar](repeating: 0, count: size + size / 4)
      while true {
        let needed = ondevice_correct(state, bytes, size, &options, &out, out.count)
        if needed <= out.count { return String(bytes: out, size: needed) }
        out = [CChar](repeating: 0, count: needed)
      }
    }
  }

  /// What each word may stand for.
  public func posterior(
    _ text: String, keep: [String] = [], caution: Float = 0, typing: Bool = false
  ) throws -> Posterior {
    let collector = Collector(ComposedText(text))
    return try run(collector.text, keep, caution, typing) { bytes, size, options in
      options.context = Unmanaged.passUnretained(collector).toOpaque()
      options.each_word = { context, word in
        Unmanaged<Collector>.fromOpaque(context!).takeUnretainedValue().add(word!.pointee)
      }
      ondevice_correct(state, bytes, size, &options, nil, 0)
      return Posterior(text: collector.text.string, words: collector.words)
    }
  }

  private func run<Result>(
    _ text: ComposedText, _ keep: [String], _ caution: Float, _ typing: Bool,
    _ body: (UnsafePointer<CChar>, Int, inout ondevice_correcting) -> Result
  ) throws -> Result {
    guard (0...1).contains(caution) else {
      throw OndeviceError(
        kind: .argument,
        description: "caution is \(caution). Give a probability from 0 to 1, such as 0.9.")
    }
    lock.lock()
    defer { lock.unlock() }
    if keep != kept {
      let lines = ComposedText(keep.joined(separator: "\n"))
      guard lines.withBytes({ ondevice_corrector_keep(state, $0, $1) }) == ONDEVICE_OK else {
        throw OndeviceError.noMemory
      }
      kept = keep
    }
    var options = ondevice_correcting()
    options.caution = caution
    options.typing = typing ? 1 : 0
    return text.withBytes { body($0, $1, &options) }
  }
}

/// Takes the words from the engine's callback, which can capture nothing.
private final class Collector {
  let text: ComposedText
  var words: [WordPosterior] = []

  init(_ text: ComposedText) { self.text = text }

  func add(_ word: ondevice_word) {
    // Swift sees a C array as a tuple.
    let alternatives = withUnsafeBytes(of: word.alternatives) { tuple in
      tuple.bindMemory(to: ondevice_alternative.self).prefix(Int(word.count)).map {
        Alternative(text: String(bytes: $0.text, size: $0.size), probability: $0.probability)
      }
    }
    let part = text.part(word.start, word.end)
    words.append(
      WordPosterior(
        text: part.text, range: part.range, change: word.change != 0, alternatives: alternatives))
  }
}
