#include "tools/cli/jobs.hpp"

#include <xxhash.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include <tessera/unstable/files.hpp>

#include "tools/pipeline/input_lists.hpp"
#include "tools/pipeline/operand.hpp"

namespace tessera::cli {
namespace {

namespace fs = std::filesystem;

Job job_below(const std::string& root, const Job& job) {
  const std::string& path = job.input;
  const fs::path relative =
      fs::absolute(path).lexically_normal().lexically_relative(fs::absolute(root).lexically_normal());
  if (relative.empty() || *relative.begin() == "..") fail_usage("{} is not below --root {}", path, root);
  const std::string input = fs::path(root) / relative;
  return {input, input.size() - relative.native().size(), job.is_video};
}

/// Both paths are resolved.
bool lies_in(const std::string& folder, const std::string& path) {
  return (path + "/").starts_with((fs::path(folder) / "").native());
}

bool lies_among(const std::vector<Job>& jobs, const std::string& path) {
  std::set<std::string> folders;
  for (const Job& job : jobs) {
    if (job.input != "-") folders.insert(job.input.substr(0, job.relative_start));
  }
  const std::string place = resolved(path);
  return std::ranges::any_of(folders,
                             [&](const std::string& folder) { return lies_in(resolved(folder), place); });
}

}  // namespace

JobList::JobList(const RunOptions& options, const Pipeline& steps) : options_(options), steps_(steps) {
  for (const std::string& path : options.inputs) add(path);
  for (const std::string& list : options.lists) {
    for (const std::string& path : read_lines(list)) add(path);
  }
  if (jobs_.empty()) {
    throw Error(ErrorCode::InvalidArgument,
                "found no image or .npy file in " +
                    join(options.inputs.empty() ? options.lists : options.inputs, ", "));
  }
  if (!options.root.empty()) {
    for (Job& job : jobs_) job = job_below(options.root, job);
  }
  choose_destination(!options.lists.empty() || jobs_.size() > 1 || is_folder(options.inputs.front()));
  refuse_replacing_inputs();
  if (writes_folder_) {
    if (reads_output_folder_ && !options.lists_boxes()) {
      fail_usage(
          "-o {} is an input folder, where a later run would take results for inputs; choose a folder "
          "inside it, or name the input files",
          options.out);
    }
    refuse_report_among_outputs();
    refuse_shared_outputs();
    writes_among_inputs_ = lies_among(jobs_, options.out);
  }
  std::erase_if(jobs_, [&](const Job& job) {
    return XXH64(job.relative().data(), job.relative().size(), 0) % options.shards != options.shard;
  });
}

void JobList::add(const std::string& path) {
  if (is_folder(path)) return add_folder(path);
  jobs_.push_back({path, path.rfind('/') + 1, video_kind_of(path) != VideoKind::None});
}

void JobList::add_folder(const std::string& folder) {
  const std::size_t relative_start = (fs::path(folder) / "").native().size();
  if (identity_of(folder) == identity_of(options_.out)) reads_output_folder_ = true;
  std::vector<std::string> left_out = steps_.folders();
  left_out.push_back(options_.out);
  for (std::string& path : inputs_in(folder, left_out)) jobs_.push_back({std::move(path), relative_start});
}

void JobList::choose_destination(bool is_batch) {
  const std::string& out = options_.out;
  std::error_code unreadable;
  writes_folder_ = out != "-" && (fs::exists(out, unreadable) ? is_folder(out) : extension_of(out).empty());
  format_ = writes_folder_ ? options_.format : format_of_out(options_);
  const auto videos = std::ranges::count(jobs_, true, &Job::is_video);
  if (is_one_of(format_, video_formats) && videos < std::ssize(jobs_))
    fail_usage("{} is video, which needs a video file, Y4M or --size frames as its input", format_);
  if (videos == std::ssize(jobs_) && format_ != "jsonl" && is_one_of(format_, file_formats))
    fail_usage("a video cannot be written as {}", format_);
  if (videos == 0) options_.refuse_flags({"--matrix", "--codec"}, "is for video");
  if (options_.has_state() && std::ssize(jobs_) - videos > 1)
    fail_usage("--state carries from frame to frame of a video, and pictures are done one by one");
  if (writes_folder_) return;

  if (videos > 0) fail_usage("-o {} is one file, but a batch with a video needs a folder", out);
  if (!format_.empty() && format_ != "same" && !is_one_of(format_, file_formats)) {
    fail_usage("-o {}: '{}' is not one of {}; end a folder's name with /", out, format_,
               join(split(file_formats, '|'), ", "));
  }
  refuse_mislabelled(out, format(jobs_.front()).empty() && format_ == "same" ? "png" : format(jobs_.front()));
  if (is_batch && !options_.lists_boxes()) fail_usage("-o {} is one file, but a batch needs a folder", out);
  // It may have been meant for a folder.
  if (format_.empty() && out != "-" && fs::is_regular_file(out, unreadable))
    fail_usage("-o {} is a file with no extension; give --format to overwrite it", out);
  if (options_.resume) fail_usage("--resume needs -o to be a folder");
  if (options_.shards > 1 && out != "-")
    fail_usage("shards would overwrite one another in {}; --shard needs -o to be a folder", out);
}

std::string JobList::format(const Job& job) const {
  const std::string own = extension_of(job.input);
  const std::string spelled = job.input.substr(job.input.size() - own.size());
  if (job.is_video && format_ != "jsonl" && !is_one_of(format_, video_formats))
    return is_one_of(own, video_formats) ? spelled : "mkv";
  if (format_ != "same") return format_;
  return is_one_of(own, file_formats) && own != "jsonl" ? spelled : "";
}

std::string JobList::stem(const Job& job) const {
  fs::path path = fs::path(options_.out) / (job.input == "-" ? "stdin" : job.relative());
  return options_.keep_extension ? path : path.replace_extension();
}

std::vector<std::string> JobList::possible_outputs(const Job& job) const {
  if (!writes_folder_) return {options_.out};
  if (const std::string extension = format(job); !extension.empty()) return {stem(job) + "." + extension};
  const std::string name = stem(job);
  std::vector<std::string> paths{name + ".png", name + ".npy"};
  // Only the input's header tells, so it is read only where it matters. A pipe cannot be read twice.
  std::error_code unreadable;
  if (options_.keeps_floats() && (identity_of(name + ".tif") || identity_of(name + ".exr")) &&
      fs::is_regular_file(job.input, unreadable)) {
    const std::string format = unstable::float_format_of(job.input, options_.decode);
    if (!format.empty()) paths.push_back(name + "." + format);
  }
  return paths;
}

bool JobList::is_input(const std::string& path) const {
  const std::optional<Identity> identity = identity_of(path);
  return identity && std::ranges::binary_search(identities_, *identity);
}

void JobList::refuse_replacing_inputs() {
  const auto protect = [&](const std::string& path) {
    if (const std::optional<Identity> identity = identity_of(path)) identities_.push_back(*identity);
  };
  for (const Job& job : jobs_) {
    protect(job.input);
    for (const std::string& folder : steps_.folders())
      std::ranges::for_each(partners_in(folder, job.relative()), protect);
  }
  for (const std::string& list : options_.lists) protect(list == "-" ? "/dev/stdin" : list);
  std::ranges::for_each(steps_.files(), protect);
  std::ranges::for_each(options_.other_files(), protect);
  std::ranges::sort(identities_);
  if (is_input(options_.report)) fail_usage("{} is an input, and would be overwritten", options_.report);
  for (const Job& job : jobs_) {
    for (const std::string& output : possible_outputs(job)) {
      if (is_input(output)) fail_usage("{} is an input, and would be overwritten; choose another -o", output);
    }
  }
}

void JobList::refuse_report_among_outputs() const {
  if (options_.report.empty() || options_.report == "-") return;
  const std::string out = resolved(options_.out);
  const std::string report = resolved(options_.report);
  if (!lies_in(out, report)) return;
  // Spelled as the outputs are.
  const fs::path path = options_.out / fs::path(report).lexically_relative(out);
  const auto could_write = [&](const Job& job) {
    const std::string stem = this->stem(job);
    const bool is_result =
        (path.parent_path() == stem || fs::path(path).replace_extension() == stem) &&
        is_one_of(extension_of(report),
                  format(job).empty() ? "png|tif|exr|npy" : extension_of("." + format(job)));
    return is_result || stem.starts_with(path.native() + "/");
  };
  if (lies_in(fs::path(out) / notes_folder, report) || std::ranges::any_of(jobs_, could_write))
    fail_usage("--report {} is also an output; choose another name", options_.report);
}

void JobList::refuse_shared_outputs() const {
  std::vector<std::pair<std::string, const Job*>> stems;
  stems.reserve(jobs_.size());
  for (const Job& job : jobs_) {
    // Inputs that keep their formats can share a stem, as a camera's picture and its clip do.
    const bool keeps_format = format_ == "same" || (job.is_video && format_ != "jsonl");
    stems.emplace_back(keeps_format ? possible_outputs(job).front() : stem(job), &job);
  }
  std::ranges::sort(stems);
  const auto clash =
      std::ranges::adjacent_find(stems, {}, [](const auto& entry) -> const auto& { return entry.first; });
  if (clash == stems.end()) return;
  const Job& first = *clash[0].second;
  const Job& second = *clash[1].second;
  if (first.input == second.input) fail_usage("{} is given twice", first.input);
  fail_usage("{} and {} would both write {}; {} tells them apart", first.input, second.input,
             possible_outputs(first).front(),
             first.relative() == second.relative() ? "--root DIR" : "--keep-extension");
}

}  // namespace tessera::cli
