#include "tools/cli/batch.hpp"

#include <algorithm>
#include <filesystem>

#include "tools/cli/boxes.hpp"
#include "tools/cli/conveyor.hpp"
#include "tools/cli/file_results.hpp"
#include "tools/cli/jobs.hpp"
#include "tools/cli/patches.hpp"
#include "tools/cli/pipeline_record.hpp"
#include "tools/cli/progress.hpp"
#include "tools/cli/receipts.hpp"
#include "tools/cli/report.hpp"
#include "tools/cli/video.hpp"
#include "tools/pipeline/stop.hpp"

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
        list_(options, steps_),
        runner_(steps_, options.engine.variant,
                {to_value, [this](const Graph& graph, const Input& input) { return finish(graph, input); }}) {
  }

  int run() {
    const bool is_single = !list_.writes_folder() && list_.jobs().size() == 1;
    if (!is_single) fmt::print(stderr, "{}\n", describe(steps_.engine().device()));
    if (list_.writes_folder()) {
      open_folder();
    } else {
      if (options_.lists_boxes()) box_lines_.emplace(options_.out);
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

  void refuse_replacing(const std::string& path) const {
    if (list_.is_input(path)) throw Error(ErrorCode::Io, path + " is an input, and would be overwritten");
    if (receipts_->is_users(path)) throw Error(ErrorCode::Io, users_file_message(path));
  }

  /// Counts and reports an input. An error in decoding names the file itself, and others get `prefix`.
  void conclude(Outcome outcome, const std::exception_ptr& error, const std::string& prefix, bool may_patch) {
    bool is_fatal = false;
    try {
      if (error) std::rethrow_exception(error);
      ++done_;
    } catch (const Error& failure) {
      const bool patches_help = failure.code() == ErrorCode::OutOfMemory && may_patch;
      outcome.error = failure.what() + std::string(patches_help ? "; see --memory-budget and --patch" : "");
      is_fatal = ends_the_run(failure.code());
    } catch (const std::bad_alloc&) {
      outcome.error = (prefix.empty() ? outcome.input + ": " : "") + "out of host memory";
    } catch (const AlreadyDone&) {
      ++skipped_;
      report_->add({outcome.input, "skipped", outcome.outputs});
      return progress_->skip();
    } catch (const Stopped&) {
      return;
    }
    outcome.status = error ? "failed" : "done";
    if (error) {
      ++failed_;
      outcome.times.reset();
    }
    report_->add(outcome);
    if (is_fatal) std::rethrow_exception(error);
    if (error)
      progress_->say("tessera: " + (outcome.error.starts_with(outcome.input) ? "" : prefix) + outcome.error);
    progress_->advance();
  }

  void process_video(const Job& job) {
    Outcome outcome{job.input};
    std::exception_ptr error;
    try {
      const std::vector<std::string> partners = steps_.partners_of(job.relative());
      std::uint64_t work = hash_of_file(job.input, receipts_->seed_of(pipeline_hash_, job));
      for (const std::string& partner : partners) work = hash_of_file(partner, work);
      if (options_.resume) outcome.outputs = receipts_->finished(work, job);
      if (!outcome.outputs.empty()) throw AlreadyDone();
      const std::string out = list_.possible_outputs(job).front();
      refuse_replacing(out);
      make_folder(std::filesystem::path(out).parent_path());
      convert_video(options_, steps_, {job.input, partners, out, extension_of(out)}, nullptr, outcome);
      receipts_->add_written(work, job, "." + list_.format(job));
    } catch (const std::exception&) {
      error = std::current_exception();
    }
    conclude(outcome, error, job.input + ": ", false);
  }

  [[nodiscard]] std::vector<Result> finish(const Graph& graph, const Input& input) const {
    if (options_.lists_boxes()) return detector_results(steps_, graph, options_.boxes);
    const std::vector<Value> outputs = outputs_to_write(steps_, graph, options_);
    if (outputs.size() > 1 && !list_.writes_folder()) {
      fail_usage("there are {} results ({}); give -o a folder, or pick one of a model's with --output",
                 outputs.size(), list_names(outputs));
    }
    std::vector<Result> results;
    results.reserve(outputs.size());
    for (const Value& output : outputs)
      results.push_back(result_for(output, input, list_.format(), options_));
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
      results_.push_back({.channels = 4, .values = std::move(input_.values)});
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
    if (options_.lists_boxes()) {
      box_line_ = boxes_line(job_.input, results_, size_, options_.boxes);
      const auto bytes = std::as_bytes(std::span(box_line_));
      products.push_back({".jsonl", {bytes.begin(), bytes.end()}});
    } else {
      for (Result& result : results_) {
        if (result.format.empty()) result.format = picture_format();
        const std::string name = results_.size() == 1 ? "" : "/" + escape_file_name(result.name);
        products.push_back({name + "." + result.format, encode_result(result, input_, options_)});
      }
    }
    if (batch_.list_.writes_folder()) {
      write_to_folder(products);
    } else if (!options_.lists_boxes()) {
      write(options_.out, products.front().bytes);
    }
  }

  void deliver(const std::exception_ptr& error, const StageTimes& times) override {
    if (!error && batch_.box_lines_) {
      batch_.box_lines_->write(box_line_);
      outputs_ = {options_.out};
    }
    batch_.conclude({.input = job_.input, .outputs = outputs_, .times = times}, error,
                    decoded_ ? job_.input + ": " : "", input_.picture && options_.patch == no_patches);
  }

 private:
  /// Hashes as late as it can, so that a huge file is refused from its header.
  void load(std::span<const std::byte> bytes, const std::string& name) {
    const std::vector<std::string> partners = batch_.steps_.partners_of(job_.relative());
    std::vector<io::Bytes> partner_bytes;
    partner_bytes.reserve(partners.size());
    const io::DecodeOptions first_page{.max_pixels = options_.decode.max_pixels};
    for (const std::string& partner : partners)
      partner_bytes.push_back(read_input_bytes(partner, first_page));
    const auto hash = [&] {
      work_ = hash_of(bytes, batch_.receipts_->seed_of(batch_.pipeline_hash_, job_));
      for (const io::Bytes& partner : partner_bytes) work_ = hash_of(partner, work_);
    };
    const bool may_be_done = options_.resume && has_results();
    if (may_be_done) {
      hash();
      outputs_ = batch_.receipts_->finished(work_, job_);
      if (!outputs_.empty()) throw AlreadyDone();
    }
    input_ = decode_input(bytes, name, options_.decode);
    for (std::size_t i = 0; i < partners.size(); ++i)
      input_.partners.push_back(decode_input(partner_bytes[i], partners[i], first_page));
    if (batch_.receipts_ && !may_be_done) hash();
  }

  [[nodiscard]] bool has_results() const {
    const auto exists = [](const std::string& path) { return identity_of(path).has_value(); };
    return is_folder(batch_.list_.stem(job_)) ||
           std::ranges::any_of(batch_.list_.possible_outputs(job_), exists);
  }

  [[nodiscard]] std::string picture_format() const {
    const std::string format = batch_.list_.format(job_);
    return format.empty() ? default_picture_format(input_, options_) : format;
  }

  /// The encoder keeps all of an EXR if its pixels have not changed by a bit, which a GPU does not promise.
  [[nodiscard]] bool copies_exr() const {
    return input_.source.exr_source && options_.recipe.steps.empty() &&
           extension_of("." + picture_format()) == "exr";
  }

  void write_to_folder(const std::vector<Product>& products) {
    const std::string stem = batch_.list_.stem(job_);
    // The names of several results are not known before the work starts.
    for (const Product& product : products) batch_.refuse_replacing(stem + product.ending);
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
  auto job = jobs.begin();
  const auto next = [&]() -> std::unique_ptr<Item> {
    job = std::ranges::find(job, jobs.end(), false, &Job::is_video);
    return job != jobs.end() ? std::make_unique<File>(*this, *job++) : nullptr;
  };
  // Patched images are huge, and keep the GPU busy for long.
  const int most_workers = options_.patch == no_patches ? options_.jobs : std::min(options_.jobs, 3);
  const auto workers = static_cast<int>(std::min<std::int64_t>(most_workers, std::ssize(jobs)));
  try {
    convey(workers, box_lines_ ? Delivery::InOrder : Delivery::AsFinished, next);
    // The frames of one video keep all the workers busy.
    for (const Job& video : jobs) {
      if (video.is_video) process_video(video);
    }
    if (done_ + skipped_ + failed_ < std::ssize(jobs)) throw Stopped();
  } catch (const std::exception&) {
    if (list_.writes_folder() && done_ + skipped_ > 0) progress_->say(summary() + "; --resume does the rest");
    throw;
  }
}

}  // namespace

int run_batch(const RunOptions& options, InputStream* piped) { return Batch(options, piped).run(); }

}  // namespace tessera::cli
