import Ondevice
import XCTest

final class UsageTests: XCTestCase {
  private let classifierFile = Cases.url("conv-int8-builtin.tflite")

  private func correctorFile() throws -> URL {
    Cases.url(try XCTUnwrap(Cases.all.get().correctors.first(where: \.engine)).file)
  }

  private func assertRefused(_ call: @autoclosure () throws -> Any, saying part: String) {
    XCTAssertThrowsError(try call()) {
      XCTAssert($0.localizedDescription.contains(part), $0.localizedDescription)
    }
  }

  func testErrorsGiveTheRemedy() throws {
    let (model, corrector) = (
      try Classifier(contentsOf: classifierFile), try Corrector(contentsOf: correctorFile())
    )
    assertRefused(try Classifier(contentsOf: correctorFile()), saying: "Open it with Corrector.")
    assertRefused(try Corrector(contentsOf: classifierFile), saying: "Open it with Classifier.")
    let released = Cases.url("0.3.0-conv-int8-builtin.onnx")
    assertRefused(try Classifier(contentsOf: released), saying: "export its model.keras again")
    assertRefused(try model.explain("text", label: "absent"), saying: "Use one of")
    assertRefused(try corrector.correct("text", caution: .nan), saying: "from 0 to 1")
    assertRefused(try corrector.posterior("text", caution: 90), saying: "from 0 to 1")
  }

  /// Composing it whole, which takes quadratic time, would put every grave before every acute.
  func testALongRunOfAccentsIsComposedInPieces() throws {
    let model = try Classifier(contentsOf: classifierFile)
    let text = "q" + String(repeating: "\u{301}\u{316}", count: 5000)
    XCTAssertEqual(model.scores(text), model.scores(String(text.unicodeScalars.prefix(101))))
    let corrected = try Corrector(contentsOf: correctorFile()).correct(text)
    for composed in [model.explain(text).text, corrected] {
      XCTAssertEqual(composed.unicodeScalars.count, 10001)
      XCTAssert(composed.unicodeScalars.prefix(2048).contains("\u{301}"))
    }
  }

  func testThreadsShareAModelAndEachKeepsItsOwnWords() throws {
    let model = try Classifier(contentsOf: classifierFile)
    let corrector = try Corrector(contentsOf: correctorFile())
    let texts = (0..<8).map { String(repeating: "word\($0) and more ", count: 5 + $0) }
    let alone = texts.map(model.scores)
    let group = DispatchGroup()
    for (index, text) in texts.enumerated() {
      DispatchQueue(label: text).async(group: group) {
        let word = index % 2 == 0 ? "becuase" : "because"
        for _ in 0..<100 {
          XCTAssertEqual(model.scores(text), alone[index])
          let corrected = try? corrector.correct("I left becuase of it", keep: [word])
          XCTAssertEqual(corrected, "I left \(word) of it")
        }
      }
    }
    group.wait()
  }
}
