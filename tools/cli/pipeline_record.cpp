#include "tools/cli/pipeline_record.hpp"

#include <algorithm>
#include <filesystem>

#include <tessera/unstable/files.hpp>

#include "tools/cli/json.hpp"
#include "tools/pipeline/video/y4m.hpp"

namespace tessera::cli {
namespace {

constexpr std::string_view record_heading = "tessera pipeline 1";

/// Where a file lies changes no result.
std::string without_folders(std::string word, std::vector<std::string> paths) {
  // A short path may be the end of a longer one.
  std::ranges::sort(paths, std::greater(), &std::string::size);
  for (const std::string& path : paths) {
    if (const std::size_t at = word.find(path); at != std::string::npos)
      word.replace(at, path.size(), file_name(path));
  }
  return word;
}

/// All that changes the results, one thing on each line.
std::vector<std::string> describe_pipeline(const RunOptions& options, const Pipeline& steps) {
  std::vector<std::string> lines{std::string(record_heading)};
  std::vector<std::string> paths = steps.files();
  paths.insert(paths.end(), steps.folders().begin(), steps.folders().end());
  for (const std::string& word : options.recipe.words)
    lines.push_back(json_text(without_folders(word, paths)));
  for (const std::string& path : steps.files()) {
    // A pipe has been read, and cannot be again.
    if (!std::filesystem::is_regular_file(path)) {
      if (options.resume) fail_usage("--resume cannot tell whether {} has changed; save it as a file", path);
      continue;
    }
    lines.push_back(fmt::format("{} with the hash {:016x}", json_text(file_name(path)), hash_of_file(path)));
  }
  lines.push_back(
      fmt::format("--precision {}", options.engine.options.precision == Precision::Float16 ? "f16" : "f32"));
  lines.push_back("--format " + (options.format.empty() ? "unset" : options.format));
  lines.push_back(fmt::format("--quality {}", options.encode.quality));
  lines.push_back("--depth " + (options.depth == 0 ? "unset" : std::to_string(options.depth)));
  lines.push_back(fmt::format("--keep-extension {}", options.keep_extension));
  // Flags that came later have a line only when they are used, so that older records still match.
  if (options.engine.options.arithmetic == Precision::Float16) lines.emplace_back("--arithmetic f16");
  if (options.decode.page) lines.push_back(fmt::format("--page {}", *options.decode.page));
  if (options.encode.metadata != io::KeptMetadata::Usual)
    lines.emplace_back(options.encode.metadata == io::KeptMetadata::All ? "--metadata all"
                                                                        : "--metadata none");
  // The size of patches changes no result, but with them a model never resizes its input.
  if (options.patch != no_patches) lines.emplace_back("--patch");
  if (!options.codec.empty()) lines.push_back("--codec " + json_text(options.codec));
  if (options.video.input_matrix) {
    lines.push_back(fmt::format("--matrix {},{}", matrix_name(*options.video.input_matrix),
                                matrix_name(*options.video.output_matrix)));
  }
  if (const BoxOptions& boxes = options.boxes; !boxes.outputs.empty()) {
    if (!boxes.labels.empty()) lines.push_back("--labels " + json_text(boxes.labels));
    const bool is_yolo = boxes.outputs.size() == 1;
    const Size span = boxes.span.value_or(is_yolo ? Size{} : Size{1, 1});
    lines.push_back(
        fmt::format("--boxes {} --threshold {} --iou {} --box-format {} --box-size {}x{} --no-background {}",
                    json_text(join(boxes.outputs, ",")), boxes.threshold, boxes.iou,
                    static_cast<int>(boxes.format.value_or(is_yolo ? BoxOrder::Cxcywh : BoxOrder::Xyxy)),
                    span.width, span.height, !boxes.background));
  }
  return lines;
}

std::vector<std::string> read_record(const std::string& path) {
  if (!identity_of(path)) return {};
  const io::Bytes bytes = unstable::read_file(path);
  return split(trim({reinterpret_cast<const char*>(bytes.data()), bytes.size()}), '\n');
}

[[noreturn]] void refuse_resume(const std::string& folder, const std::vector<std::string>& before,
                                const std::vector<std::string>& now) {
  const auto [old_line, new_line] = std::ranges::mismatch(before, now);
  fail_usage(
      "--resume: the pipeline has changed since {} was written: it had {} and now has {}; use another "
      "folder, or leave out --resume to redo all",
      folder, old_line == before.end() ? "no more" : *old_line,
      new_line == now.end() ? "no more" : *new_line);
}

}  // namespace

std::uint64_t record_pipeline(const RunOptions& options, const Pipeline& steps, const Receipts& receipts) {
  const std::string path = fmt::format("{}/{}/pipeline", options.out, notes_folder);
  const std::vector<std::string> now = describe_pipeline(options, steps);
  const std::string text = join(now, "\n") + "\n";
  // Opened first, since that makes shards that start together take turns.
  unstable::OutputFile file(path);
  const std::vector<std::string> before = read_record(path);
  if (before != now) {
    // A pipeline that never wrote anything, as after a typing mistake, has nothing to mix with.
    if (options.resume && !before.empty() && receipts.has_results()) refuse_resume(options.out, before, now);
    file.write(std::as_bytes(std::span(text)));
    file.commit();
  }
  return hash_of(std::as_bytes(std::span(text)));
}

}  // namespace tessera::cli
