import COndevice
import Foundation

public struct Prediction: Hashable, Sendable {
  public let label: String
  public let score: Float
  /// Whether the score reaches the model's threshold.
  public let sure: Bool
}

public struct WordWeight: Hashable, Sendable {
  public let text: String
  /// Its place in the explanation's `text`.
  public let range: Range<String.Index>
  /// How much the label's log-odds fall when the word is taken out.
  public let weight: Float
}

public struct Explanation: Hashable, Sendable {
  /// The text in Unicode NFC.
  public let text: String
  public let prediction: Prediction
  /// The words that the model read, in order.
  public let words: [WordWeight]
}

public struct Slot: Hashable, Sendable {
  public let name: String
  public let text: String
  /// Its place in the very string that was parsed.
  public let range: Range<String.Index>
  /// Over 0.5, and higher where its name and range are likelier to be right.
  public let score: Float
  /// The listed value that it means, if any.
  public let value: String?
}

public struct Parse: Hashable, Sendable {
  public let prediction: Prediction
  /// In the text's order.
  public let slots: [Slot]
}

/// A `.tflite` or `.onnx` file from `ondevice train`. Threads may share one, and take turns.
public final class Classifier: @unchecked Sendable {
  public let labels: [String]
  /// None, unless the model was trained with `--slots`.
  public let slotNames: [String]
  /// The score from which an answer is sure.
  public let threshold: Double
  /// Whether a text may have several labels.
  public let isMultiLabel: Bool

  private let model: OpaquePointer
  private let state: OpaquePointer
  private let lock = NSLock()

  public convenience init(contentsOf url: URL) throws {
    try self.init(data: Data(contentsOf: url))
  }

  public init(data: Data) throws {
    let model = try openModel(data, with: ondevice_open)
    guard let state = ondevice_state_new(model, Int(ONDEVICE_DEFAULT_CACHE)) else {
      ondevice_close(model)
      throw OndeviceError.noMemory
    }
    self.model = model
    self.state = state
    threshold = ondevice_threshold(model)
    isMultiLabel = ondevice_is_multi_label(model) != 0
    labels = (0..<ondevice_label_count(model)).compactMap { name(ondevice_label, model, $0) }
    slotNames = (0..<ondevice_slot_count(model)).compactMap { name(ondevice_slot_name, model, $0) }
  }

  deinit {
    ondevice_state_free(state)
    ondevice_close(model)
  }

  /// The top class, sure or not.
  public func predict(_ text: String) -> Prediction {
    let best = run(read(text)) { ondevice_predict(state, $0, $1) }
    return prediction(Int(best.label), best.score)
  }

  /// The top class, with the slots in the text. A model without slots finds none.
  public func parse(_ text: String) -> Parse {
    let composed = read(text)
    var best = ondevice_prediction()
    var found = [ondevice_slot](repeating: ondevice_slot(), count: 16)
    run(composed) { bytes, size in
      while true {
        let count = ondevice_parse(state, bytes, size, &best, &found, found.count)
        if count <= found.count { return found.removeLast(found.count - count) }
        found = [ondevice_slot](repeating: ondevice_slot(), count: count)
      }
    }
    var places = TypedPlaces(text)
    let slots = found.map { slot in
      let range = places.index(slot.start)..<places.index(slot.end)
      return Slot(
        name: slotNames[Int(slot.name)], text: String(text.unicodeScalars[range]), range: range,
        score: slot.score, value: name(ondevice_slot_value, model, slot.value))
    }
    return Parse(prediction: prediction(Int(best.label), best.score), slots: slots)
  }

  /// Every label's probability, in the order of `labels`.
  public func scores(_ text: String) -> [Float] {
    run(read(text)) {
      Array(UnsafeBufferPointer(start: ondevice_scores(state, $0, $1), count: labels.count))
    }
  }

  /// Every class, best first. Of equal scores the first wins.
  public func rank(_ text: String) -> [Prediction] {
    scores(text).enumerated()
      .sorted { ($1.element, $0.offset) < ($0.element, $1.offset) }
      .map { prediction($0.offset, $0.element) }
  }

  /// The sure labels, best first: maybe none, and at most one unless `isMultiLabel`.
  public func predictLabels(_ text: String) -> [Prediction] {
    (isMultiLabel ? rank(text) : [predict(text)]).filter(\.sure)
  }

  /// Each word with its weight for the top class. A word costs one prediction.
  public func explain(_ text: String) -> Explanation {
    let composed = ComposedText(text)
    return explain(composed, run(composed) { ondevice_predict(state, $0, $1).label })
  }

  /// Each word with its weight for one of `labels`.
  public func explain(_ text: String, label: String) throws -> Explanation {
    // Two labels may differ only in how their accents are composed, which `==` overlooks.
    let exact = labels.firstIndex { $0.utf8.elementsEqual(label.utf8) }
    guard let index = exact ?? labels.firstIndex(of: label) else {
      let known = labels.joined(separator: ", ").prefix(500)
      throw OndeviceError(
        kind: .argument, description: "The model has no label \"\(label)\". Use one of: \(known).")
    }
    return explain(ComposedText(text), Int32(index))
  }

  private func explain(_ text: ComposedText, _ label: Int32) -> Explanation {
    run(text) { bytes, size in
      let score = ondevice_scores(state, bytes, size)[Int(label)]
      let count = ondevice_explain(state, bytes, size, label, nil, 0)
      var found = [ondevice_weight](repeating: ondevice_weight(), count: count)
      ondevice_explain(state, bytes, size, label, &found, count)
      let words = found.map { word in
        let part = text.part(word.start, word.end)
        return WordWeight(text: part.text, range: part.range, weight: word.weight)
      }
      return Explanation(text: text.string, prediction: prediction(Int(label), score), words: words)
    }
  }

  private func read(_ text: String) -> ComposedText {
    ComposedText(text, scalars: 2 * Int(ondevice_max_bytes(model)))
  }

  private func run<Result>(
    _ text: ComposedText, _ body: (UnsafePointer<CChar>, Int) -> Result
  ) -> Result {
    lock.lock()
    defer { lock.unlock() }
    return text.withBytes(body)
  }

  private func prediction(_ index: Int, _ score: Float) -> Prediction {
    Prediction(label: labels[index], score: score, sure: Double(score) >= threshold)
  }
}

/// A model's label, slot name or value, or nil if it has no such.
private func name(
  _ lookUp: (OpaquePointer?, Int32, UnsafeMutablePointer<Int>?) -> UnsafePointer<CChar>?,
  _ model: OpaquePointer, _ index: Int32
) -> String? {
  var size = 0
  guard let bytes = lookUp(model, index, &size) else { return nil }
  return String(bytes: bytes, size: size)
}
