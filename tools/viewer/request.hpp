#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/pipeline/box_options.hpp"
#include "tools/pipeline/engine_flags.hpp"
#include "tools/pipeline/recipe.hpp"
#include "tools/pipeline/video/frame_reader.hpp"

namespace tessera::viewer {

/// Which run of a pipeline is shown.
struct Position {
  std::int64_t frame = 0;  ///< Of a video, or among several files. From 0.
  std::int64_t step = 1;   ///< Of `--repeat`. From 1.
  bool operator==(const Position&) const = default;
};

/// What is to be run, and what it is compared with.
struct Request {
  /// An image, an .npy file, a video, a folder or a dump. Without one, the first step is a model whose input
  /// is made up.
  std::string input;
  std::vector<std::string> more_inputs;
  pipeline::Recipe recipe;
  pipeline::EngineSettings settings;
  bool fuse = true;
  Position position;
  std::string reference;  ///< A picture, an .npy file or a dump. Without one, it is the other precision.
  io::DecodeOptions decode;
  pipeline::VideoOptions video;
  pipeline::BoxOptions boxes;
  /// The flags behind `settings`, `decode` and `video`, as they were given.
  std::vector<pipeline::FlagUse> fixed_flags;
};

bool is_dump(const std::string& path);
bool is_model_file(const std::string& path);

/// Those that it reads, among words that name none. It does not look into a folder of inputs.
std::vector<std::string> files_of(const Request& request);

/// The last part of a path, also of one that ends in a slash.
std::string short_name(const std::string& path);

}  // namespace tessera::viewer
