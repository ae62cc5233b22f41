#include "tools/cli/video.hpp"

#include <malloc.h>

#include <atomic>
#include <mutex>

#include <tessera/ops.hpp>

#include "tools/cli/boxes.hpp"
#include "tools/cli/conveyor.hpp"
#include "tools/cli/pixels.hpp"
#include "tools/cli/progress.hpp"
#include "tools/cli/report.hpp"
#include "tools/cli/y4m_frame.hpp"

namespace tessera::cli {
namespace {

constexpr std::size_t longest_line = 4096;

/// Freed frames would go back to the kernel, and every new one would fault all its pages in again.
void keep_freed_memory() {
#ifdef __GLIBC__
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
#endif
}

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

Y4mHeader read_header(const RunOptions& options, InputStream& input) {
  if (options.raw_size && input.starts_with(y4m_magic)) {
    fail_usage("{} is Y4M, which has its own size; leave out --size", input.name());
  }
  Y4mHeader header = options.raw_size
                         ? Y4mHeader{.width = options.raw_size->width,
                                     .height = options.raw_size->height,
                                     .parameters = {"F25:1", "Ip", "A1:1", "C420jpeg", "XCOLORRANGE=LIMITED"}}
                         : Y4mHeader::parse(input.read_line(longest_line));
  if (header.width * header.height > options.decode.max_pixels) {
    throw Error(ErrorCode::LimitExceeded,
                fmt::format("the frames are {}x{}, past the limit of {} pixels", header.width, header.height,
                            options.decode.max_pixels));
  }
  return header;
}

/// Y4M does not tell its matrix. Players go by the size.
YuvMatrix usual_matrix(const Y4mHeader& header) {
  return header.width > 1024 || header.height > 576 ? YuvMatrix::Bt709 : YuvMatrix::Bt601;
}

std::string_view matrix_name(YuvMatrix matrix) { return matrix == YuvMatrix::Bt601 ? "bt601" : "bt709"; }

std::string output_format(const RunOptions& options) {
  std::string format = format_of_out(options);
  refuse_mislabelled(options.out, format);
  if (options.detects() || is_one_of(format, video_formats)) return format;
  if ((format.empty() && !options.out.ends_with('/')) || (format == "raw" && options.raw_size)) {
    return !options.raw_size ? "y4m" : options.raw_channels == 3 ? "rgb" : "rgba";
  }
  fail_usage(
      "video is written as y4m, rgb or rgba, to one file or to stdout; ffmpeg makes other formats of that");
}

class Video {
 public:
  Video(const RunOptions& options, InputStream& input)
      : options_(options),
        input_(input),
        format_(output_format(options)),
        header_(read_header(options, input)),
        steps_(open_engine(options.engine), options.recipe),
        runner_(steps_, options.engine.variant,
                {[this](const Tensor& data, const Input&) { return Value{to_picture(data), true}; },
                 [this](const Graph& graph, const Input&) { return finish(graph); }}) {
    options.protect(options.inputs);
    options.protect(steps_.files());
  }

  int run();

 private:
  class Frame;

  /// The matrix where `--matrix` gives none: that of the input, unless it is RGB.
  [[nodiscard]] YuvMatrix assumed_matrix() const {
    return usual_matrix(options_.raw_size ? *result_header_ : header_);
  }

  [[nodiscard]] YuvOptions colour_of(const Y4mHeader& header, std::optional<YuvMatrix> given) const {
    YuvOptions colour = header.colour(given.value_or(assumed_matrix()));
    // Video has values outside the RGB cube, which only steps that compute need to be spared.
    colour.clamp = options_.raw_size || !writes_y4m() || !steps_.only_resamples();
    return colour;
  }

  [[nodiscard]] bool writes_y4m() const { return format_ == "y4m"; }

  void tell_assumed_matrix() {
    const Y4mHeader& header = writes_y4m() ? *result_header_ : header_;
    if (options_.input_matrix || (options_.raw_size && !writes_y4m()) ||
        header.format.layout == YuvFormat::Grey)
      return;
    const std::string_view name = matrix_name(assumed_matrix());
    progress_->say(fmt::format("assuming the matrix {}; --matrix sets it", name));
    if (usual_matrix(header) == assumed_matrix()) return;
    progress_->say(fmt::format(
        "players take {}x{} for {}; tag the result when you encode it, or convert it with --matrix {},{}",
        header.width, header.height, matrix_name(usual_matrix(header)), name,
        matrix_name(usual_matrix(header))));
  }

  [[nodiscard]] Tensor to_picture(const Tensor& data) const {
    if (!options_.raw_size) return decode_frame(data, header_, colour_of(header_, options_.input_matrix));
    return from_image(data, {.order = options_.raw_channels == 3 ? ChannelOrder::Rgb : ChannelOrder::Rgba});
  }

  std::vector<Result> finish(const Graph& graph) {
    const std::vector<Value>& outputs = graph.outputs;
    if (options_.detects()) return detector_results(steps_, graph, options_.boxes);
    if (outputs.size() != 1)
      fail_usage("video takes one result, not {}; --output NAME picks one of a model's", outputs.size());
    const Tensor picture = as_picture(outputs.front().tensor);
    if (!result_header_)
      result_header_ = header_.after(picture.shape(), steps_.placement(graph.source.shape()));
    if (!writes_y4m()) return {{.channels = format_ == "rgb" ? 3 : 4, .tensor = to_image(picture)}};
    std::vector<Result> planes;
    for (const Tensor& plane :
         encode_frame(picture, *result_header_, colour_of(*result_header_, options_.output_matrix)))
      planes.push_back({.tensor = plane});
    return planes;
  }

  /// Nothing at the end of the stream.
  std::optional<Array> read_frame() {
    Shape shape{header_.height, header_.width, options_.raw_channels};
    std::int64_t size = 0;
    if (options_.raw_size) {
      size = shape.elements();
    } else {
      const std::string line = input_.read_line(longest_line);
      if (line.empty()) return {};
      if (!line.starts_with("FRAME") || !line.ends_with('\n')) fail_at_frame("does not start with FRAME");
      for (const Shape& plane : header_.plane_shapes()) size += plane.elements();
      shape = texels_for(size);
    }
    Array frame = spare_memory_.take(shape);
    const auto filled =
        static_cast<std::int64_t>(input_.read(std::span(frame.bytes).first(static_cast<std::size_t>(size))));
    if (filled == 0 && options_.raw_size) return {};
    if (filled < size) {
      fail_at_frame(fmt::format("is truncated: it has {} of {} bytes{}", filled, size,
                                options_.raw_size ? "; check --size and --pixel-format" : ""));
    }
    ++frames_read_;
    return frame;
  }

  [[noreturn]] void fail_at_frame(const std::string& fault) const {
    throw Error(ErrorCode::BadFormat, fmt::format("{}: frame {} {}", input_.name(), frames_read_, fault));
  }

  void write_frame(const std::vector<Result>& results) {
    const Y4mHeader& header = *result_header_;
    if (frames_written_ == 0) {
      progress_->say(fmt::format("writing {}x{} {}", header.width, header.height, format_));
      if (writes_y4m()) output_->write(header.line());
    }
    if (!writes_y4m()) return output_->write(results.front().values.bytes);
    output_->write("FRAME\n");
    const std::vector<Shape> shapes = header.plane_shapes();
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      output_->write(
          std::span(results[i].values.bytes).first(static_cast<std::size_t>(shapes[i].elements())));
    }
  }

  const RunOptions& options_;
  InputStream& input_;
  std::string format_;
  Y4mHeader header_;  ///< Raw frames get one too, for when they are written as Y4M.
  std::optional<Y4mHeader> result_header_;
  Pipeline steps_;
  Runner runner_;
  std::optional<OutputStream> output_;
  std::optional<Progress> progress_;
  SpareMemory spare_memory_;
  std::atomic<std::size_t> result_bytes_ = 0;  ///< Of a frame's first result, once one is done.
  std::int64_t frames_read_ = 0;
  std::int64_t frames_written_ = 0;
  StageTimes times_;
};

class Video::Frame : public Item {
 public:
  Frame(Video& video, Array values) : video_(video), input_{std::move(values), true} {}

  void decode() override {
    if (input_.values.shape[2] == 3) input_.values = pad_to_texels(input_.values);
    // Cleared here, since the engine's thread has two copies to make already.
    room_for_result_.resize(video_.result_bytes_);
  }
  void start() override { results_ = video_.runner_.start(input_); }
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
    if (video_.frames_written_ == 0) video_.tell_assumed_matrix();
    if (video_.options_.detects()) {
      video_.output_->write(boxes_line(video_.frames_written_, results_,
                                       {video_.header_.width, video_.header_.height}, video_.options_.boxes));
    } else {
      video_.write_frame(results_);
    }
    video_.spare_memory_.give(std::move(results_.front().values.bytes));
    ++video_.frames_written_;
    video_.times_.decode_ms += times.decode_ms;
    video_.times_.gpu_ms += times.gpu_ms;
    video_.times_.encode_ms += times.encode_ms;
    video_.progress_->advance();
  }

 private:
  Video& video_;
  Input input_;
  io::Bytes room_for_result_;
  std::vector<Result> results_;
};

int Video::run() {
  fmt::print(stderr, "{}\n", describe(steps_.engine().device()));
  Report report(options_.report, steps_.engine().device().renderer);
  output_.emplace(options_.out);
  progress_.emplace("frames", std::nullopt);
  try {
    convey(options_.jobs, Delivery::InOrder, [this]() -> std::unique_ptr<Item> {
      std::optional<Array> values = read_frame();
      return values ? std::make_unique<Frame>(*this, std::move(*values)) : nullptr;
    });
    if (frames_read_ == 0) throw Error(ErrorCode::BadFormat, input_.name() + " has no frames");
    output_->commit();
  } catch (const Error& error) {
    report.add({options_.inputs.front(), "failed", {}, error.what(), frames_written_});
    throw;
  }
  report.add({options_.inputs.front(), "done", {options_.out}, "", frames_written_, times_});
  progress_->say(fmt::format("{} frames in {}", frames_written_, progress_->pace()));
  return exit_done;
}

}  // namespace

int run_video(const RunOptions& options, InputStream& input) {
  options.refuse_flags(
      {"--resume", "--shard", "--patch", "--root", "--keep-extension", "--quality", "--depth"},
      "is for files, not for video");
  keep_freed_memory();
  return Video(options, input).run();
}

}  // namespace tessera::cli
