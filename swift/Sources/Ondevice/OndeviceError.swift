import COndevice
import Foundation

/// A file or an argument cannot be used.
public struct OndeviceError: LocalizedError, CustomStringConvertible, Equatable, Sendable {
  public enum Kind: Sendable {
    /// The file holds no metadata of ondevice's.
    case foreign
    /// The file is cut short, or has changed since it was exported.
    case damaged
    /// The file is of the other kind, or needs its stock runtime or a later engine.
    case unsupported
    case noMemory
    case argument
  }

  public let kind: Kind
  /// The cause and the remedy.
  public let description: String
  public var errorDescription: String? { description }

  static let noMemory = OndeviceError(
    kind: .noMemory, description: "There is not enough memory. Free some, and try again.")
}

typealias Opener = (
  UnsafeRawPointer?, Int, UnsafeMutablePointer<OpaquePointer?>?,
  UnsafeMutablePointer<UnsafePointer<CChar>?>?
) -> ondevice_status

/// Opens a model with one of the engine's two functions for that.
func openModel(_ file: Data, with opener: Opener) throws -> OpaquePointer {
  var model: OpaquePointer?
  var message: UnsafePointer<CChar>?
  let status = file.withUnsafeBytes { opener($0.baseAddress, $0.count, &model, &message) }
  if let model { return model }
  let kind: OndeviceError.Kind =
    switch status {
    case ONDEVICE_FOREIGN: .foreign
    case ONDEVICE_DAMAGED: .damaged
    case ONDEVICE_NO_MEMORY: .noMemory
    default: .unsupported
    }
  // The engine names its own functions.
  let description = (message.map { String(cString: $0) } ?? "")
    .replacingOccurrences(of: "ondevice_corrector_open", with: "Corrector")
    .replacingOccurrences(of: "ondevice_open", with: "Classifier")
  throw OndeviceError(kind: kind, description: description)
}
