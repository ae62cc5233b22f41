#include "tools/cli/batch.hpp"

#include <algorithm>
#include <filesystem>

#include <tessera/ops.hpp>

#include "tools/cli/boxes.hpp"
#include "tools/cli/conveyor.hpp"
#include "tools/cli/jobs.hpp"
#include "tools/cli/patches.hpp"
#include "tools/cli/pipeline_record.hpp"
#include "tools/cli/pixels.hpp"
#include "tools/cli/progress.hpp"
#include "tools/cli/receipts.hpp"
#include "tools/cli/report.hpp"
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

std::string users_file_message(const std::string& path) {
  return path +
         " lies among the inputs and is not as a batch wrote it, so it is not overwritten; move it, or "
         "choose another -o";
}

/// Ends the way of an input that `--resume` finds done.
struct AlreadyDone : std::exception {};

/// Whether the next input would fail in the same way.
bool ends_the_run(ErrorCode code) {
  return code == ErrorCode::DiskFull || code == ErrorCode::ContextLost || code == ErrorCode::ShaderCompile;
}

class Batch {
 public:
  Batch(const RunOptions& options, InputStream* piped)
      : options_(options),
        piped_(piped),
        steps_(open_engine(options.engine), options.recipe),
        list_(options, steps_.files()),
        runner_(steps_, options.engine.variant,
                {to_value, [this](const Graph& graph, const Input& input) { return finish(graph, input); }}) {
  }

  int run() {
    const bool is_single = !list_.writes_folder() && list_.jobs().size() == 1;
    if (!is_single) fmt::print(stderr, "{}\n", describe(steps_.engine().device()));
    if (list_.writes_folder()) {
      open_folder();
    } else {
      if (options_.detects()) box_lines_.emplace(options_.out);
      open_report();
    }
    process();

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

  void process();

  void open_report() { report_.emplace(options_.report, steps_.engine().device().renderer); }

  void open_folder() {
    receipts_.emplace(options_, list_);
    for (const Job& job : list_.jobs()) {
      check_stop();
      for (const std::string& path : list_.possible_outputs(job)) {
        if (receipts_->is_users(path)) throw UsageError(users_file_message(path));
      }
    }
    // The report may lie in the folder.
    make_folder(std::filesystem::path(options_.out) / notes_folder);
    open_report();
    pipeline_hash_ = record_pipeline(options_, steps_, *receipts_);
  }

  [[nodiscard]] std::string summary() const {
    return fmt::format("{} done, {} skipped, {} failed in {}", done_, skipped_, failed_, progress_->pace());
  }

  [[nodiscard]] int depth_for(const Input& input) const {
    if (options_.depth != 0) return options_.depth;
    // An array's floats can have any range.
    return !input.picture && input.bits == 32 && !list_.format().starts_with("tif") ? 8 : input.bits;
  }

  [[nodiscard]] Result prepare(const Value& output, const Input& input) const {
    const Shape& shape = output.tensor.shape();
    const bool looks_like_picture = output.picture || (input.picture && !output.is_table &&
                                                       shape.rank() == 2 && shape[0] > 1 && shape[1] > 1);
    Result result{.name = output.name, .format = list_.format(), .is_filled = output.is_filled};
    // The default for a picture is left open, since inputs of several formats share a plan.
    if (result.format.empty() && !looks_like_picture) result.format = "npy";
    if (result.format == "npy") {
      result.tensor = output.tensor;
      result.count = output.count;
      result.counted_axis = output.counted_axis;
      return result;
    }
    if (output.count)
      fail_usage("the length of '{}' depends on the data, so it is no picture; write an .npy", output.name);
    const Tensor picture = as_picture(output.tensor);
    result.channels = static_cast<int>(picture.shape()[2]);
    if (depth_for(input) == 8 && result.format != "exr") {
      result.tensor = to_image(picture);
    } else {
      result.tensor = is_float(picture.dtype()) ? cast(picture, DType::Float32) : from_image(picture);
    }
    return result;
  }

  [[nodiscard]] std::vector<Result> finish(const Graph& graph, const Input& input) const {
    const std::vector<Value>& outputs = graph.outputs;
    if (options_.detects()) {
      if (!input.picture)
        throw Error(ErrorCode::InvalidArgument, "--boxes takes images, and this is an array");
      return detector_results(steps_, graph, options_.boxes);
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
  Pipeline steps_;
  JobList list_;
  Runner runner_;
  std::optional<Receipts> receipts_;  ///< Of an output folder.
  std::uint64_t pipeline_hash_ = 0;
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
    if (batch_.piped_ != nullptr) {
      load(batch_.piped_->read_all(), batch_.piped_->name());
    } else {
      load(read_input_bytes(job_.input, options_.decode), job_.input);
    }
    if (input_.picture) size_ = {input_.values.shape[1], input_.values.shape[0]};
    decoded_ = true;
  }

  void start() override {
    if (copies_exr()) {
      results_.push_back({.format = "exr", .channels = 4, .values = std::move(input_.values)});
    } else if (options_.patch == no_patches) {
      results_ = batch_.runner_.start(input_);
    } else {
      results_.push_back(run_in_patches(batch_.runner_, input_, options_.patch));
    }
  }

  void collect() override {
    if (options_.patch == no_patches && !copies_exr()) collect_values(results_);
  }

  void encode() override {
    std::vector<Product> products;
    if (options_.detects()) {
      box_line_ = boxes_line(job_.input, results_, size_, options_.boxes);
      const auto bytes = std::as_bytes(std::span(box_line_));
      products.push_back({".jsonl", {bytes.begin(), bytes.end()}});
    } else {
      for (Result& result : results_) {
        if (result.format.empty()) result.format = picture_format();
        const std::string name = results_.size() == 1 ? "" : "/" + escape_file_name(result.name);
        products.push_back({name + "." + result.format, encode_result(result)});
      }
    }
    if (batch_.list_.writes_folder()) {
      write_to_folder(products);
    } else if (!options_.detects()) {
      write(options_.out, products.front().bytes);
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
      return deliver_failure((decoded_ ? "" : job_.input + ": ") + "out of host memory", false, error);
    } catch (const AlreadyDone&) {
      ++batch_.skipped_;
      batch_.report_->add({job_.input, "skipped", outputs_});
      return batch_.progress_->skip();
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
  /// Hashes as late as it can, so that a huge file is refused from its header.
  void load(std::span<const std::byte> bytes, const std::string& name) {
    const auto hash = [&] { work_ = batch_.receipts_->work_of(batch_.pipeline_hash_, job_, bytes); };
    const bool may_be_done = options_.resume && has_results();
    if (may_be_done) {
      hash();
      outputs_ = batch_.receipts_->finished(work_, job_);
      if (!outputs_.empty()) throw AlreadyDone();
    }
    input_ = decode_input(bytes, name, options_.decode);
    if (batch_.receipts_ && !may_be_done) hash();
  }

  [[nodiscard]] bool has_results() const {
    const auto exists = [](const std::string& path) { return identity_of(path).has_value(); };
    return is_folder(batch_.list_.stem(job_)) ||
           std::ranges::any_of(batch_.list_.possible_outputs(job_), exists);
  }

  /// By default, one that holds the input's values.
  [[nodiscard]] std::string picture_format() const {
    if (!batch_.list_.format().empty()) return batch_.list_.format();
    if (!input_.picture || input_.bits < 32 || !options_.keeps_floats()) return "png";
    return input_.source.exr_source ? "exr" : "tif";
  }

  /// The encoder keeps all of an EXR if its pixels have not changed by a bit, which a GPU does not promise.
  [[nodiscard]] bool copies_exr() const {
    return input_.source.exr_source && options_.recipe.steps.empty() && picture_format() == "exr";
  }

  io::Bytes encode_result(Result& result) const {
    if (result.format == "npy") return io::encode_npy(result.values);
    keep_channels(result.values, result.channels);
    // In an EXR they would be light.
    if (result.is_filled && result.format == "exr") clear_hidden_colours(result.values);
    io::Image image = input_.source;
    image.pixels = std::move(result.values);
    image.bits = batch_.depth_for(input_);
    return io::encode_image(image, result.format, options_.encode);
  }

  void write_to_folder(const std::vector<Product>& products) {
    const std::string stem = batch_.list_.stem(job_);
    // The names of several results are not known before the work starts.
    for (const Product& product : products) {
      const std::string path = stem + product.ending;
      if (batch_.list_.is_input(path))
        throw Error(ErrorCode::Io, path + " is an input, and would be overwritten");
      if (batch_.receipts_->is_users(path)) throw Error(ErrorCode::Io, users_file_message(path));
    }
    batch_.receipts_->add(work_, job_, products);
    for (const auto& [ending, bytes] : products) {
      make_folder(std::filesystem::path(stem + ending).parent_path());
      write(stem + ending, bytes);
    }
  }

  void write(const std::string& path, const io::Bytes& bytes) {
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
  std::uint64_t work_ = 0;
  Size size_;
  bool decoded_ = false;
  std::vector<Result> results_;
  std::string box_line_;
  std::vector<std::string> outputs_;
};

void Batch::process() {
  const std::vector<Job>& jobs = list_.jobs();
  progress_.emplace("files", std::ssize(jobs));
  std::size_t taken = 0;
  const auto next = [&]() -> std::unique_ptr<Item> {
    return taken < jobs.size() ? std::make_unique<File>(*this, jobs[taken++]) : nullptr;
  };
  // Patched images are huge, and keep the GPU busy for long.
  const int most_workers = options_.patch == no_patches ? options_.jobs : std::min(options_.jobs, 3);
  const auto workers = static_cast<int>(std::min<std::int64_t>(most_workers, std::ssize(jobs)));
  try {
    convey(workers, box_lines_ ? Delivery::InOrder : Delivery::AsFinished, next);
    if (done_ + skipped_ + failed_ < std::ssize(jobs)) throw Stopped();
  } catch (const std::exception&) {
    if (list_.writes_folder() && done_ + skipped_ > 0) progress_->say(summary() + "; --resume does the rest");
    throw;
  }
}

}  // namespace

int run_batch(const RunOptions& options, InputStream* piped) {
  options.refuse_flags({"--matrix"}, "is for video");
  return Batch(options, piped).run();
}

}  // namespace tessera::cli
