/** Emscripten's loader. It fetches tessera.wasm from beside itself. */
export default function instantiate(module: object): Promise<unknown>;
