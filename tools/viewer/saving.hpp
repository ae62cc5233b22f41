#pragma once

#include <string>

#include "tools/viewer/view.hpp"

namespace tessera::viewer {

/// Writes the values to an .npy file or, for any other extension, their picture with a pixel for each cell.
void save_shown(const std::string& path, const Shown& shown, const View& view, TensorShaders& shaders);

/// Writes uint8 [H, W, 4] as an image without alpha.
void save_pixels(const std::string& path, const Array& rgba, Origin origin);

/// A name for a file in the working folder that does not exist yet, whatever the tensor is called.
std::string suggest_file_name(std::string tensor_name, const std::string& extension);

}  // namespace tessera::viewer
