// swift-tools-version:5.9
// `make swift` copies this package to dist/Ondevice, and adds the engine as Sources/COndevice.
import PackageDescription

let package = Package(
  name: "Ondevice",
  platforms: [.iOS(.v13), .macOS(.v10_15)],
  products: [.library(name: "Ondevice", targets: ["Ondevice"])],
  targets: [
    .target(
      name: "COndevice",
      publicHeadersPath: "engine/include",
      cSettings: [.headerSearchPath(".")],
      linkerSettings: [.linkedLibrary("m", .when(platforms: [.linux]))]
    ),
    .target(name: "Ondevice", dependencies: ["COndevice"]),
    .testTarget(name: "OndeviceTests", dependencies: ["Ondevice"]),
  ],
  cLanguageStandard: .c99
)
