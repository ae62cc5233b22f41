#pragma once

// Whole files of bytes, as <tessera/io.hpp> reads and writes them, for the tools. Any thread; blocks on the
// file system. May change in any release.

#include <cstddef>
#include <cstdint>
#include <string>

#include <tessera/io.hpp>
#include <tessera/unstable/output_file.hpp>  // IWYU pragma: export

namespace tessera::unstable {

/// All of a file, or of a pipe. One that goes on past `most_bytes` throws `LimitExceeded`.
TESSERA_API io::Bytes read_file(const std::string& path, std::size_t most_bytes = SIZE_MAX);
/// The same for an array or an image. A large one whose header passes a limit is refused before it is read.
TESSERA_API io::Bytes read_input_file(const std::string& path, const io::DecodeOptions& options = {});
/// "exr" for an EXR and "tif" for a TIFF of floats, by the header. Nothing for any other file, or on an
/// error.
TESSERA_API std::string float_format_of(const std::string& path, const io::DecodeOptions& options = {});

}  // namespace tessera::unstable
