import Ondevice
import XCTest

/// `==` on strings overlooks how accents are composed, so the tests compare bytes.
private func bytes(_ text: String) -> [UInt8] { Array(text.utf8) }

final class ConformanceTests: XCTestCase {
  func testClassifiersGivePythonsAnswers() throws {
    let all = try Cases.all.get()
    var count = 0
    for record in all.classifiers where record.engine {
      let model = try Classifier(contentsOf: Cases.url(record.file))
      XCTAssertEqual(model.labels.map(bytes), record.labels?.map(bytes))
      XCTAssertEqual(model.slotNames.map(bytes), record.slots?.map(bytes))
      XCTAssertEqual(model.threshold, record.threshold)
      XCTAssertEqual(model.isMultiLabel, record.multiLabel)
      for wanted in record.cases where !wanted.text.unicodeScalars.contains(Cases.surrogate) {
        try check(model, wanted, all.tolerances, place(record.file, wanted.text))
        count += 1
      }
    }
    XCTAssertGreaterThan(count, 500)
  }

  func testCorrectorsGivePythonsAnswers() throws {
    let all = try Cases.all.get()
    var count = 0
    for record in all.correctors where record.engine {
      let model = try Corrector(contentsOf: Cases.url(record.file))
      for wanted in record.cases where !wanted.text.unicodeScalars.contains(Cases.surrogate) {
        try check(model, wanted, all.tolerances, place(record.file, wanted.text))
        count += 1
      }
    }
    XCTAssertGreaterThan(count, 50)
  }

  func testBadFilesAreRefused() throws {
    let all = try Cases.all.get()
    let kinds: [Int: OndeviceError.Kind] = [1: .foreign, 2: .damaged, 3: .unsupported]
    for refusal in all.refused {
      XCTAssertThrowsError(try Classifier(contentsOf: Cases.url(refusal.file))) {
        XCTAssertEqual(($0 as? OndeviceError)?.kind, kinds[refusal.status], refusal.file)
      }
    }
    for record in all.correctors where !record.engine {
      XCTAssertThrowsError(try Corrector(contentsOf: Cases.url(record.file))) {
        XCTAssertEqual(($0 as? OndeviceError)?.kind, .unsupported, record.file)
      }
    }
  }

  private func place(_ file: String, _ text: String) -> String {
    "\(file) on \(String(text.unicodeScalars.prefix(60)).debugDescription)"
  }

  private func check(
    _ model: Classifier, _ wanted: Cases.Classified, _ within: Cases.Tolerances, _ place: String
  ) throws {
    let scores = model.scores(wanted.text)
    XCTAssertEqual(scores.count, wanted.scores.count, place)
    for (found, score) in zip(scores, wanted.scores) {
      XCTAssertEqual(found, score, accuracy: within.score, place)
    }
    let top = model.predict(wanted.text)
    XCTAssertEqual(bytes(top.label), bytes(model.labels[wanted.label]), place)
    XCTAssertEqual(top.score, scores[wanted.label], place)
    XCTAssertEqual(top.sure, wanted.sure, place)
    let ranking = model.rank(wanted.text)
    XCTAssertEqual(ranking.first, top, place)
    XCTAssertEqual(ranking.map(\.score), scores.sorted(by: >), place)
    let sure = model.predictLabels(wanted.text).map { bytes($0.label) }
    XCTAssertEqual(sure, wanted.sureLabels.map { bytes(model.labels[$0]) }, place)

    let parse = model.parse(wanted.text)
    XCTAssertEqual(parse.prediction, top, place)
    check(parse.slots.map { ($0.text, $0.range) }, in: wanted.text, wanted.slots, place)
    for (slot, other) in zip(parse.slots, wanted.slots) {
      XCTAssertEqual(bytes(slot.name), other.name.map(bytes), place)
      XCTAssertEqual(slot.value.map(bytes), other.value.map(bytes), place)
      XCTAssertEqual(slot.score, try XCTUnwrap(other.score), accuracy: within.slot, place)
    }

    for explanation in wanted.explanations {
      let found =
        explanation.label == wanted.label
        ? model.explain(wanted.text)
        : try model.explain(wanted.text, label: model.labels[explanation.label])
      XCTAssertEqual(bytes(found.text), bytes(wanted.nfc), place)
      XCTAssertEqual(found.prediction.score, scores[explanation.label], place)
      check(found.words.map { ($0.text, $0.range) }, in: found.text, explanation.words, place)
      for (word, other) in zip(found.words, explanation.words) {
        XCTAssertEqual(word.weight, try XCTUnwrap(other.weight), accuracy: within.weight, place)
      }
    }
  }

  private func check(
    _ model: Corrector, _ wanted: Cases.Corrected, _ within: Cases.Tolerances, _ place: String
  ) throws {
    let (keep, caution, typing) = (wanted.keep, wanted.caution, wanted.typing)
    let corrected = try model.correct(wanted.text, keep: keep, caution: caution, typing: typing)
    XCTAssertEqual(bytes(corrected), bytes(wanted.corrected), place)
    let found = try model.posterior(wanted.text, keep: keep, caution: caution, typing: typing)
    XCTAssertEqual(bytes(found.text), bytes(wanted.nfc), place)
    check(found.words.map { ($0.text, $0.range) }, in: found.text, wanted.words, place)
    for (word, other) in zip(found.words, wanted.words) {
      XCTAssertEqual(word.change, other.change, place)
      // Two that are nearly tied may swap, and an unlikely one may be left out.
      var gaps: [[UInt8]: Float] = [:]
      for one in word.alternatives { gaps[bytes(one.text), default: 0] += one.probability }
      for one in other.alternatives ?? [] { gaps[bytes(one.text), default: 0] -= one.probability }
      for gap in gaps.values { XCTAssertEqual(gap, 0, accuracy: within.probability, place) }
    }
  }

  private func check(
    _ found: [(String, Range<String.Index>)], in text: String, _ wanted: [Cases.Word],
    _ place: String
  ) {
    let places = Array(text.unicodeScalars.indices) + [text.endIndex]
    XCTAssertEqual(found.map { bytes($0.0) }, wanted.map { bytes($0.text) }, place)
    XCTAssertEqual(found.map(\.1), wanted.map { places[$0.start]..<places[$0.end] }, place)
  }
}
