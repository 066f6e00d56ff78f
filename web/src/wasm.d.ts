/**
 * The build puts the compiled engine here, so that no bundler has a second file to lose. It is
 * gzipped first, since base64 of the plain bytes compresses a third worse.
 */
declare module "engine.wasm.gz" {
  const base64: string;
  export default base64;
}
