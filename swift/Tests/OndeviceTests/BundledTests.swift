import Ondevice
import XCTest

final class BundledTests: XCTestCase {
  private func bytes(_ texts: [String]) -> [[UInt8]] { texts.map { Array($0.utf8) } }

  func testTheConstantsAreTheModelsNames() throws {
    let model = try Bundled.classifier()
    XCTAssertEqual(bytes(Bundled.Label.allCases.map(\.rawValue)), bytes(model.labels))
    XCTAssertEqual(bytes(Bundled.Slot.allCases.map(\.rawValue)), bytes(model.slotNames))
    XCTAssertEqual(model.labels.map(Bundled.Label.init), Bundled.Label.allCases)
    XCTAssertEqual(Bundled.Label.zeroByte.rawValue, "zero\0byte")
    XCTAssertNil(Bundled.Label(rawValue: "absent"))
  }

  func testTheCorrectorIsThere() throws {
    XCTAssertEqual(try Bundled.corrector().correct("a quetsion"), "a question")
  }
}
