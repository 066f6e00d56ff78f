// swift-tools-version:5.9
// The tests take a bundle as an app does. `make test-swift` writes it.
import PackageDescription

let package = Package(
  name: "OndeviceTests",
  platforms: [.iOS(.v13), .macOS(.v10_15)],
  dependencies: [.package(path: "../../build/swift/Ondevice")],
  targets: [.testTarget(name: "OndeviceTests", dependencies: ["Ondevice"], path: "OndeviceTests")]
)
