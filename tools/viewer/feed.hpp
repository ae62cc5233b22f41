#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/pipeline/pipeline.hpp"
#include "tools/pipeline/video/video_file.hpp"
#include "tools/viewer/request.hpp"

namespace tessera::viewer {

/// The inputs that a pipeline is given one at a time, which are all called frames: those of a video, the
/// files of a folder, or a single one. It belongs to no engine.
class Feed {
 public:
  enum class Kind { MadeUp, Files, Video };
  struct Frame {
    pipeline::Input input;     ///< Without its values.
    std::vector<Tensor> data;  ///< Its own, and those of its partners.
  };

  /// Lists the folders, or opens the video.
  explicit Feed(const Request& request);

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] std::int64_t count() const { return video_ ? video_->count() : std::ssize(files_); }
  /// Of a video.
  [[nodiscard]] double frames_per_second() const { return video_->frames_per_second(); }
  /// Empty for an input that is made up.
  [[nodiscard]] const std::string& path(std::int64_t frame) const { return file(frame).path; }
  /// The path from its folder on.
  [[nodiscard]] const std::string& name(std::int64_t frame) const { return file(frame).name; }

  /// Onto the engine of the steps. Blocks.
  Frame load(const pipeline::Pipeline& steps, std::int64_t frame);

 private:
  struct File {
    std::string path;
    std::string name;
  };

  [[nodiscard]] const File& file(std::int64_t frame) const { return files_.at(video_ ? 0 : frame); }
  void add(const std::string& path, const Request& request);

  Kind kind_ = Kind::Files;
  std::vector<File> files_;
  io::DecodeOptions decode_;
  std::optional<pipeline::VideoFile> video_;
  pipeline::Input made_up_;
};

}  // namespace tessera::viewer
