#pragma once

/// @file
/// Reads and writes whole files as `<tessera/io.hpp>` does, for the tools. Any thread; blocks on the file
/// system. May change in any release.

#include <cstddef>
#include <cstdint>
#include <string>

#include <tessera/io.hpp>
#include <tessera/unstable/output_file.hpp>  // IWYU pragma: export

namespace tessera::unstable {

/// Reads all of a file or a pipe. Throws `LimitExceeded` if it is longer than `most_bytes`.
TESSERA_API io::Bytes read_file(const std::string& path, std::size_t most_bytes = SIZE_MAX);
/// Reads the file of an array or an image. A large file whose header passes a limit is refused before the
/// rest is read.
TESSERA_API io::Bytes read_input_file(const std::string& path, const io::DecodeOptions& options = {});
/// Returns "exr" for an EXR and "tif" for a TIFF of floats, judging by the header. Returns an empty string
/// for any other file, and on an error.
TESSERA_API std::string float_format_of(const std::string& path, const io::DecodeOptions& options = {});

}  // namespace tessera::unstable
