#include "tools/cli/video.hpp"

#include <atomic>
#include <mutex>
#include <utility>

#include <tessera/ops.hpp>

#include "tools/cli/boxes.hpp"
#include "tools/cli/conveyor.hpp"
#include "tools/cli/pixels.hpp"
#include "tools/cli/progress.hpp"
#include "tools/pipeline/stop.hpp"
#include "tools/pipeline/video/stored_frame.hpp"
#include "tools/pipeline/video/y4m_frame.hpp"

namespace tessera::cli {
namespace {

/// The memory of frames that have been written, for those still to be read. Frames are read one at a time, so
/// clearing new memory for each would hold up the whole stream.
class SpareMemory {
 public:
  /// uint8 values that are whatever was there.
  Array take(const Shape& shape) {
    io::Bytes bytes;
    const auto size = static_cast<std::size_t>(shape.elements());
    if (const std::scoped_lock lock(mutex_); !spares_.empty()) {
      bytes = std::move(spares_.back());
      spares_.pop_back();
    }
    if (bytes.capacity() < size) bytes.clear();
    bytes.resize(size);
    return {shape, DType::UInt8, std::move(bytes)};
  }

  void give(io::Bytes bytes) {
    const std::scoped_lock lock(mutex_);
    spares_.push_back(std::move(bytes));
  }

 private:
  std::mutex mutex_;
  std::vector<io::Bytes> spares_;
};

class Video {
 public:
  Video(const RunOptions& options, const Pipeline& steps, const VideoJob& job, InputStream* piped,
        Outcome& outcome)
      : options_(options),
        steps_(steps),
        job_(job),
        outcome_(outcome),
        runner_(steps, options.engine.variant,
                {[this](const Tensor& data, const Input&) { return Value{to_picture(data), true}; },
                 [this](const Graph& graph, const Input&) { return finish(graph); }}) {
    if (piped == nullptr && video_kind_of(job.input) == VideoKind::Y4m) piped = &file_.emplace(job.input);
    reader_ = piped != nullptr ? read_stream(*piped, options.video) : read_movie(job.input, options.video);
    source_ = reader_->format();
    refuse_large_frames(source_, options.decode.max_pixels);
    for (const std::string& partner : job.partners) partners_.push_back(load_input(partner));
  }

  void run();

 private:
  class Frame;

  [[nodiscard]] bool writes_movie() const { return is_one_of(job_.format, movie_formats); }
  [[nodiscard]] bool keeps_turn() const { return is_one_of(job_.format, quicktime_formats); }
  [[nodiscard]] bool writes_yuv() const { return writes_movie() || job_.format == "y4m"; }

  /// The matrix where `--matrix` gives none: that of the input, unless it is RGB.
  [[nodiscard]] YuvMatrix assumed_matrix(const Y4mHeader& result) const {
    return source_.matrix.value_or((source_.rgb_channels > 0 ? result : source_.header).usual_matrix());
  }

  [[nodiscard]] YuvOptions colour_of(const Y4mHeader& header, std::optional<YuvMatrix> given) const {
    YuvOptions colour = header.colour(given.value_or(assumed_matrix(header)));
    // Video has values outside the RGB cube, which only steps that compute need to be spared.
    colour.clamp = source_.rgb_channels > 0 || !writes_yuv() || !steps_.only_resamples();
    return colour;
  }

  void tell_assumed_matrix() {
    const Y4mHeader& header = writes_yuv() ? result_->header : source_.header;
    if (options_.video.input_matrix || (source_.rgb_channels > 0 && job_.format != "y4m") ||
        header.format.layout == YuvFormat::Grey)
      return;
    const std::string name = matrix_name(assumed_matrix(header));
    const std::string usual = matrix_name(header.usual_matrix());
    if (!source_.matrix) progress_->say(fmt::format("assuming the matrix {}; --matrix sets it", name));
    if (usual == name || job_.format != "y4m") return;
    progress_->say(fmt::format(
        "players take {}x{} for {}; tag the result when you encode it, or convert it with --matrix {},{}",
        header.width, header.height, usual, name, usual));
  }

  [[nodiscard]] Tensor to_picture(const Tensor& data) const {
    return frame_picture(data, source_, colour_of(source_.header, options_.video.input_matrix));
  }

  /// For stored frames like `picture`.
  [[nodiscard]] FrameFormat wanted_format(const Shape& picture, const Graph& graph) const {
    Placement sides = options_.draws_boxes() ? unmoved({1, 1}, {1, 1}) : steps_.placement(graph);
    if (source_.turn.transposes && keeps_sides(sides)) {
      for (Placement::Axis& axis : sides.axes) axis.from = 1 - axis.from;
      if (keeps_turn()) std::swap(sides.axes[0], sides.axes[1]);
    }
    FrameFormat wanted{source_.header.after(picture, sides), source_.rgb_channels};
    // A result that players would take for what it is stays as untagged as its input.
    const YuvMatrix matrix = options_.video.output_matrix.value_or(assumed_matrix(wanted.header));
    if (source_.matrix || source_.rgb_channels > 0 || options_.video.output_matrix ||
        matrix != wanted.header.usual_matrix())
      wanted.matrix = matrix;
    return wanted;
  }

  std::vector<Result> finish(const Graph& graph) {
    if (options_.lists_boxes()) return detector_results(steps_, graph, options_.boxes);
    const std::vector<Value> outputs = outputs_to_write(steps_, graph, options_);
    if (outputs.size() != 1)
      fail_usage("video takes one result, not {}; --output NAME picks one of a model's", outputs.size());
    Tensor picture = as_stored(as_picture(outputs.front().tensor), keeps_turn() ? source_.turn : Turn());
    const Shape shape = picture.shape();
    if (!result_) result_ = writer_->open(wanted_format(shape, graph), static_cast<int>(shape[2]));
    const Y4mHeader& header = result_->header;
    if (shape[0] != header.height || shape[1] != header.width)
      throw Error(ErrorCode::InvalidArgument, "the steps give frames of different sizes");
    if (writes_movie() && shape[2] == 4 && !header.format.has_alpha) {
      picture = composite(unit_range(picture), zeros(steps_.engine(), {3}));
    }
    if (result_->rgb_channels > 0) return {{.channels = result_->rgb_channels, .tensor = to_image(picture)}};
    std::vector<Result> planes;
    const YuvOptions colour =
        colour_of(header, result_->matrix ? result_->matrix : options_.video.output_matrix);
    for (const Tensor& plane : encode_frame(picture, header, colour)) planes.push_back({.tensor = plane});
    return planes;
  }

  /// Null at the end.
  std::unique_ptr<Item> read_frame();

  void write_frame(const std::vector<Result>& results, const FrameTime& time) {
    const Y4mHeader& header = source_.header;
    if (outcome_.frames == 0) tell_assumed_matrix();
    if (options_.lists_boxes()) {
      const Size size =
          source_.turn.transposes ? Size{header.height, header.width} : Size{header.width, header.height};
      return output_->write(boxes_line(*outcome_.frames, results, size, options_.boxes));
    }
    if (outcome_.frames == 0)
      progress_->say(
          fmt::format("writing {}x{} {}", result_->header.width, result_->header.height, job_.format));
    std::vector<std::span<const std::byte>> planes;
    planes.reserve(results.size());
    for (const Result& result : results) planes.emplace_back(result.values.bytes);
    writer_->write(planes, time);
  }

  const RunOptions& options_;
  const Pipeline& steps_;
  const VideoJob& job_;
  Outcome& outcome_;
  Runner runner_;
  std::optional<InputStream> file_;
  std::unique_ptr<FrameReader> reader_;
  FrameFormat source_;
  std::vector<Input> partners_;
  std::optional<OutputStream> output_;
  std::optional<Progress> progress_;
  std::unique_ptr<FrameWriter> writer_;
  std::optional<FrameFormat> result_;
  SpareMemory spare_memory_;
  std::atomic<std::size_t> result_bytes_ = 0;  ///< Of a frame's first result, once one is done.
  bool has_failed_ = false;                    ///< To start a frame.
  StageTimes times_;
};

class Video::Frame : public Item {
 public:
  Frame(Video& video, Array values, const FrameTime& time)
      : video_(video),
        input_{.values = std::move(values), .picture = true, .partners = video.partners_},
        time_(time) {}

  void decode() override {
    if (input_.values.shape[2] == 3) input_.values = pad_to_texels(input_.values);
    // Cleared here, since the engine's thread has two copies to make already.
    room_for_result_.resize(video_.result_bytes_);
  }
  void start() override {
    // A failure ends the video, and may have left the writer half open.
    if (std::exchange(video_.has_failed_, true)) throw Stopped();
    results_ = video_.runner_.start(input_);
    video_.has_failed_ = false;
  }
  void collect() override {
    io::Bytes& bytes = results_.front().values.bytes;
    bytes = std::move(room_for_result_);
    collect_values(results_);
    video_.result_bytes_ = bytes.size();
  }
  void encode() override {
    if (results_.front().channels > 0) keep_channels(results_.front().values, results_.front().channels);
  }

  void deliver(const std::exception_ptr& error, const StageTimes& times) override {
    if (error) std::rethrow_exception(error);
    video_.write_frame(results_, time_);
    video_.spare_memory_.give(std::move(results_.front().values.bytes));
    ++*video_.outcome_.frames;
    video_.times_.decode_ms += times.decode_ms;
    video_.times_.gpu_ms += times.gpu_ms;
    video_.times_.encode_ms += times.encode_ms;
    video_.progress_->advance();
  }

 private:
  Video& video_;
  Input input_;
  FrameTime time_;
  io::Bytes room_for_result_;
  std::vector<Result> results_;
};

std::unique_ptr<Item> Video::read_frame() {
  Array values = spare_memory_.take(stored_shape(source_));
  const std::optional<FrameTime> time = reader_->read(std::span(values.bytes).first(stored_bytes(source_)));
  return time ? std::make_unique<Frame>(*this, std::move(values), *time) : nullptr;
}

void Video::run() {
  output_.emplace(job_.out);
  progress_.emplace("frames", reader_->frame_count());
  writer_ = writes_movie() ? write_movie(*output_, job_.format, *reader_, options_,
                                         [this](const std::string& line) { progress_->say(line); })
                           : write_stream(*output_, job_.format);
  outcome_.frames = 0;
  convey(options_.jobs, Delivery::InOrder, [this] { return read_frame(); });
  if (outcome_.frames == 0)
    throw Error(ErrorCode::BadFormat, (job_.input == "-" ? "stdin" : job_.input) + " has no frames");
  writer_->finish();
  output_->commit();
  outcome_.outputs = {job_.out};
  outcome_.times = times_;
  progress_->say(fmt::format("{} frames in {}", *outcome_.frames, progress_->pace()));
}

std::string output_format(const RunOptions& options) {
  std::string own = options.video.raw_size ? (options.video.raw_channels == 3 ? "rgb" : "rgba") : "y4m";
  std::string format = format_of_out(options);
  if (format == "same") {
    format = extension_of(options.inputs.front());
    if (!is_one_of(format, movie_formats)) format = is_one_of(format, movie_extensions) ? "mkv" : own;
  }
  refuse_mislabelled(options.out, format);
  if (options.lists_boxes() || is_one_of(format, video_formats)) return format;
  if ((format.empty() && !options.out.ends_with('/')) || (format == "raw" && options.video.raw_size))
    return own;
  fail_usage("video is written as {}, to one file or to stdout", join(split(video_formats, '|'), ", "));
}

}  // namespace

void convert_video(const RunOptions& options, const Pipeline& steps, const VideoJob& job, InputStream* piped,
                   Outcome& outcome) {
  options.refuse_flags({"--patch"}, "is for files, not for video");
  Video(options, steps, job, piped, outcome).run();
}

int run_video(const RunOptions& options, InputStream* piped) {
  options.refuse_flags({"--resume", "--shard", "--root", "--keep-extension"},
                       "is for files in a folder, not for one video");
  options.refuse_flags({"--page"}, "is for images");
  VideoJob job{.input = options.inputs.front(), .out = options.out, .format = output_format(options)};
  if (!is_one_of(job.format, movie_formats))
    options.refuse_flags({"--quality", "--depth", "--codec", "--metadata"},
                         "is for images and for video in a container such as mp4");
  const Pipeline steps(open_engine(options.engine), options.recipe);
  job.partners = steps.partners_of(file_name(job.input));
  for (const std::vector<std::string>& files : {options.inputs, steps.files(), job.partners})
    options.protect(files);

  fmt::print(stderr, "{}\n", describe(steps.engine().device()));
  const Report report(options.report, steps.engine().device().renderer);
  Outcome outcome{job.input, "done"};
  try {
    convert_video(options, steps, job, piped, outcome);
  } catch (const Error& error) {
    report.add({job.input, "failed", {}, error.what(), outcome.frames});
    throw;
  }
  report.add(outcome);
  return exit_done;
}

}  // namespace tessera::cli
