#include "tools/cli/batch.hpp"

#include <algorithm>
#include <filesystem>

#include <tessera/ops.hpp>
#include <tessera/unstable/files.hpp>

#include "tools/cli/boxes.hpp"
#include "tools/cli/conveyor.hpp"
#include "tools/cli/jobs.hpp"
#include "tools/cli/json.hpp"
#include "tools/cli/patches.hpp"
#include "tools/cli/pixels.hpp"
#include "tools/cli/progress.hpp"
#include "tools/cli/report.hpp"
#include "tools/cli/resume.hpp"
#include "tools/cli/stop.hpp"

namespace tessera::cli {
namespace {

void make_folder(const std::filesystem::path& folder) {
  std::error_code error;
  if (!folder.empty()) std::filesystem::create_directories(folder, error);
  if (!error) return;
  throw Error(error == std::errc::no_space_on_device ? ErrorCode::DiskFull : ErrorCode::Io,
              fmt::format("cannot make the folder {}: {}", folder.native(), error.message()));
}

/// A result's name as the name of a file, which no other name gives.
std::string escape_file_name(const std::string& name) {
  std::string escaped;
  for (const unsigned char letter : name) {
    const bool is_plain =
        letter >= ' ' && letter != '/' && letter != '%' && !(letter == '.' && escaped.empty());
    escaped += is_plain ? std::string(1, static_cast<char>(letter)) : fmt::format("%{:02X}", letter);
  }
  return escaped;
}

/// Whether the next input would fail in the same way.
bool ends_the_run(ErrorCode code) {
  return code == ErrorCode::DiskFull || code == ErrorCode::ContextLost || code == ErrorCode::ShaderCompile;
}

class Batch {
 public:
  Batch(const RunOptions& options, InputStream* piped)
      : options_(options),
        piped_(piped),
        list_(options),
        steps_(open_engine(options.engine), options.recipe),
        runner_(steps_, options.engine.variant,
                {[](const Tensor& data, const Input& input) { return to_value(data, input.picture); },
                 [this](const std::vector<Value>& outputs, const Input& input) {
                   return finish(outputs, input);
                 }}) {
    refuse_overwriting(options, options.lists);
    refuse_overwriting(options, steps_.files());
  }

  int run() {
    const bool is_single = !list_.writes_folder() && list_.jobs().size() == 1;
    if (!is_single) fmt::print(stderr, "{}\n", describe(steps_.engine().device()));
    std::optional<PipelineRecord> record;
    if (list_.writes_folder()) {
      make_folder(options_.out);
      record.emplace(options_, steps_);
    } else if (options_.detects()) {
      box_lines_.emplace(options_.out);
    }
    report_.emplace(options_.report, steps_.engine().device().renderer);

    std::vector<const Job*> pending;
    for (const Job& job : list_.jobs()) {
      if (options_.resume && record->is_done(list_, job)) {
        report_->add({job.input, "skipped"});
      } else {
        pending.push_back(&job);
      }
    }
    skipped_ = std::ssize(list_.jobs()) - std::ssize(pending);
    process(pending);

    if (box_lines_ && done_ > 0) box_lines_->commit();
    if (!is_single) {
      progress_->say(summary());
    } else if (done_ == 1) {
      progress_->say(fmt::format("wrote {} on {}", options_.out == "-" ? "stdout" : options_.out,
                                 describe(steps_.engine().device())));
    }
    return failed_ == 0 ? exit_done : exit_failed;
  }

 private:
  class File;

  void process(const std::vector<const Job*>& pending);

  [[nodiscard]] std::string summary() const {
    return fmt::format("{} done, {} skipped, {} failed in {}", done_, skipped_, failed_, progress_->pace());
  }

  [[nodiscard]] int depth_for(const Input& input) const {
    return options_.depth == 0 ? input.bits : options_.depth;
  }

  [[nodiscard]] Result prepare(const Value& output, const Input& input) const {
    const Shape& shape = output.tensor.shape();
    const bool looks_like_picture =
        output.picture || (input.picture && shape.rank() == 2 && shape[0] > 1 && shape[1] > 1);
    Result result{output.name, list_.format()};
    if (result.format.empty()) result.format = looks_like_picture ? "png" : "npy";
    if (result.format == "npy") {
      result.tensor = output.tensor;
      return result;
    }
    const Tensor picture = as_picture(output.tensor);
    result.channels = static_cast<int>(picture.shape()[2]);
    if (depth_for(input) == 8 && result.format != "exr") {
      result.tensor = to_image(picture);
    } else {
      result.tensor = is_float(picture.dtype()) ? cast(picture, DType::Float32) : from_image(picture);
    }
    return result;
  }

  [[nodiscard]] std::vector<Result> finish(const std::vector<Value>& outputs, const Input& input) const {
    if (options_.detects()) {
      if (!input.picture)
        throw Error(ErrorCode::InvalidArgument, "--boxes takes images, and this is an array");
      return detector_results(outputs, options_.boxes);
    }
    if (outputs.size() > 1 && !list_.writes_folder()) {
      fail_usage("there are {} results ({}); give -o a folder, or pick one of a model's with --output",
                 outputs.size(), list_names(outputs));
    }
    std::vector<Result> results;
    results.reserve(outputs.size());
    for (const Value& output : outputs) results.push_back(prepare(output, input));
    return results;
  }

  const RunOptions& options_;
  InputStream* piped_;
  JobList list_;
  Pipeline steps_;
  Runner runner_;
  std::optional<OutputStream> box_lines_;
  std::optional<Report> report_;
  std::optional<Progress> progress_;
  std::int64_t done_ = 0;
  std::int64_t skipped_ = 0;
  std::int64_t failed_ = 0;
};

class Batch::File : public Item {
 public:
  File(Batch& batch, const Job& job) : batch_(batch), options_(batch.options_), job_(job) {}

  void decode() override {
    input_ = batch_.piped_ == nullptr ? load_input(job_.input, options_.decode)
                                      : decode_input(batch_.piped_->read_all(), "stdin", options_.decode);
    if (input_.picture) size_ = {input_.values.shape[1], input_.values.shape[0]};
    decoded_ = true;
  }

  void start() override {
    if (options_.patch == no_patches) {
      results_ = batch_.runner_.start(input_);
    } else {
      results_.push_back(run_in_patches(batch_.runner_, input_, options_.patch));
    }
  }

  void collect() override {
    if (options_.patch == no_patches) collect_values(results_);
  }

  void encode() override {
    if (options_.detects()) {
      box_line_ = boxes_line("\"input\":" + json_string(job_.input), results_, size_, options_.boxes);
      if (!batch_.box_lines_) write(batch_.list_.stem(job_) + ".jsonl", std::as_bytes(std::span(box_line_)));
    } else if (!batch_.list_.writes_folder()) {
      write(options_.out, encode_result(results_.front()));
    } else if (results_.size() == 1) {
      write(batch_.list_.stem(job_) + "." + results_.front().format, encode_result(results_.front()));
    } else {
      const std::string folder = batch_.list_.stem(job_);
      for (Result& result : results_) {
        write(fmt::format("{}/{}.{}", folder, escape_file_name(result.name), result.format),
              encode_result(result));
      }
      unstable::write_file(folder + std::string(done_marker), {});
    }
  }

  void deliver(const std::exception_ptr& error, const StageTimes& times) override {
    try {
      if (error) std::rethrow_exception(error);
    } catch (const Error& failure) {
      const bool patches_help =
          failure.code() == ErrorCode::OutOfMemory && input_.picture && options_.patch == no_patches;
      return deliver_failure(
          failure.what() + std::string(patches_help ? "; see --memory-budget and --patch" : ""),
          ends_the_run(failure.code()), error);
    } catch (const std::bad_alloc&) {
      return deliver_failure("out of host memory", false, error);
    } catch (const Stopped&) {
      return;
    }
    if (batch_.box_lines_) {
      batch_.box_lines_->write(box_line_);
      outputs_ = {options_.out};
    }
    ++batch_.done_;
    batch_.report_->add({job_.input, "done", outputs_, "", {}, times});
    batch_.progress_->advance();
  }

 private:
  io::Bytes encode_result(Result& result) const {
    if (result.format == "npy") return io::encode_npy(result.values);
    keep_channels(result.values, result.channels);
    return io::encode_image({std::move(result.values), batch_.depth_for(input_), input_.profile},
                            result.format, options_.encode);
  }

  void write(const std::string& path, std::span<const std::byte> bytes) {
    // The names of several results are not known before the work starts.
    if (batch_.list_.is_input(path))
      throw Error(ErrorCode::Io, path + " is an input, and would be overwritten");
    if (batch_.list_.writes_folder()) make_folder(std::filesystem::path(path).parent_path());
    OutputStream stream(path);
    stream.write(bytes);
    stream.commit();
    outputs_.push_back(path);
  }

  void deliver_failure(const std::string& message, bool is_fatal, const std::exception_ptr& error) {
    ++batch_.failed_;
    batch_.report_->add({job_.input, "failed", outputs_, message});
    if (is_fatal) std::rethrow_exception(error);
    // An error in decoding names the file itself.
    batch_.progress_->say("tessera: " + (decoded_ ? job_.input + ": " : "") + message);
    batch_.progress_->advance();
  }

  Batch& batch_;
  const RunOptions& options_;
  const Job& job_;
  Input input_;
  Size size_;
  bool decoded_ = false;
  std::vector<Result> results_;
  std::string box_line_;
  std::vector<std::string> outputs_;
};

void Batch::process(const std::vector<const Job*>& pending) {
  progress_.emplace("files", std::ssize(pending));
  std::size_t taken = 0;
  const auto next = [&]() -> std::unique_ptr<Item> {
    return taken < pending.size() ? std::make_unique<File>(*this, *pending[taken++]) : nullptr;
  };
  // Patched images are huge, and keep the GPU busy for long.
  const int most_workers = options_.patch == no_patches ? options_.jobs : std::min(options_.jobs, 3);
  const auto workers = static_cast<int>(std::min<std::int64_t>(most_workers, std::ssize(pending)));
  try {
    convey(workers, box_lines_ ? Delivery::InOrder : Delivery::AsFinished, next);
    if (done_ + failed_ < std::ssize(pending)) throw Stopped();
  } catch (const std::exception&) {
    if (list_.writes_folder() && done_ + skipped_ > 0) progress_->say(summary() + "; --resume does the rest");
    throw;
  }
}

}  // namespace

int run_batch(const RunOptions& options, InputStream* piped) { return Batch(options, piped).run(); }

}  // namespace tessera::cli
