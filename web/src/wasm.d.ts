/** The build puts the compiled engine here, so that no bundler has a second file to lose. */
declare module "engine.wasm" {
  const base64: string;
  export default base64;
}
