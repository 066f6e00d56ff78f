// swift-tools-version:5.9
// `ondevice bundle --for swift` adds the engine and the models to a copy of this package.
import PackageDescription

let package = Package(
  name: "Ondevice",
  platforms: [.iOS(.v13), .macOS(.v10_15)],
  products: [.library(name: "Ondevice", targets: ["Ondevice"])],
  targets: [
    .target(name: "COndevice", linkerSettings: [.linkedLibrary("m", .when(platforms: [.linux]))]),
    .target(name: "Ondevice", dependencies: ["COndevice"], resources: [.copy("Models")]),
  ],
  cLanguageStandard: .c99
)
