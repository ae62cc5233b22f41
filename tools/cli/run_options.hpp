#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include <tessera/io.hpp>
#include <tessera/ops/image.hpp>

#include "tools/pipeline/box_options.hpp"
#include "tools/pipeline/engine_flags.hpp"
#include "tools/pipeline/pipeline.hpp"
#include "tools/pipeline/video/frame_reader.hpp"

namespace tessera::cli {

using namespace pipeline;

inline constexpr std::int64_t no_patches = -1;
inline constexpr std::int64_t automatic_patches = 0;

/// The flags of `tessera run`.
struct RunOptions {
  EngineSettings engine;
  Recipe recipe;

  std::vector<std::string> inputs;
  std::vector<std::string> lists;
  std::string root;
  io::DecodeOptions decode;

  std::string out;
  std::string format;  ///< An extension in lower case, "same", or nothing.
  io::EncodeOptions encode;
  int depth = 0;  ///< Bits a sample, or 0 for those of the input.
  bool keep_extension = false;

  VideoOptions video;
  std::string codec;

  BoxOptions boxes;
  std::int64_t patch = no_patches;

  int jobs = 1;
  bool resume = false;
  std::uint64_t shard = 0;
  std::uint64_t shards = 1;
  std::string report;

  std::set<std::string> flags_used;

  /// Whether boxes are written as lines, or else drawn.
  [[nodiscard]] bool lists_boxes() const { return format == "jsonl"; }
  [[nodiscard]] bool draws_boxes() const { return !boxes.outputs.empty() && !lists_boxes(); }
  /// Whether a model carries state from frame to frame.
  [[nodiscard]] bool has_state() const { return flags_used.contains("--state"); }
  /// What is read besides the inputs and the steps' files.
  [[nodiscard]] std::vector<std::string> other_files() const;
  /// Whether a picture of floats is written with floats.
  [[nodiscard]] bool keeps_floats() const { return depth == 0 || depth == 32; }
  /// Refuses any of these flags, which would have no effect. `reason` follows its name in the message.
  void refuse_flags(std::initializer_list<const char*> flags, std::string_view reason) const;
  /// Refuses a run whose `-o` or `--report` is one of these files.
  void protect(const std::vector<std::string>& files) const;
};

inline constexpr std::string_view file_formats = "png|jpg|jpeg|webp|tif|tiff|exr|npy|jsonl";
inline constexpr std::string_view movie_formats = "mp4|m4v|mov|mkv|webm|avi|ts";
inline constexpr std::string_view video_formats = "y4m|rgb|rgba|mp4|m4v|mov|mkv|webm|avi|ts";

/// The format of an `-o` that is a file or stdout: by `--format` or its extension, or nothing.
std::string format_of_out(const RunOptions& options);
/// Throws `UsageError` if the extension of `out` stands for another format.
void refuse_mislabelled(const std::string& out, const std::string& format);

}  // namespace tessera::cli
