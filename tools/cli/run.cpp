// The flags of `tessera run`, and the choice between files and video.

#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "tools/cli/batch.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/jobs.hpp"
#include "tools/cli/video.hpp"
#include "tools/pipeline/input_lists.hpp"
#include "tools/pipeline/recipe_file.hpp"
#include "tools/pipeline/stop.hpp"

namespace tessera::cli {
namespace {

/// One for each core that this process may use, and three that wait for the GPU or the disk meanwhile.
int default_jobs() {
  cpu_set_t cores;
  return (sched_getaffinity(0, sizeof cores, &cores) == 0 ? std::min(CPU_COUNT(&cores), 16) : 16) + 3;
}

FlagGroup file_flags(RunOptions& options) {
  return {
      "Files",
      {list_flag("INPUT", "", "Images, .npy files, folders of them, videos, or - for stdin", options.inputs),
       text_flag("-o,--out", "OUT", "A file, whose extension picks the format; a folder; or - for stdout",
                 options.out),
       list_flag("--list", "FILE", "More inputs, one on each line; - reads stdin", options.lists),
       text_flag("--root", "DIR", "Mirror the inputs' paths below DIR in the output folder", options.root),
       {"--format", "EXT", "png, jpg, webp, tif, exr, npy; mp4, mkv, mov, webm, y4m, rgb, rgba; or same",
        [&options](const std::string& text) {
          options.format = extension_of("." + text);
          parse_choice(options.format, fmt::format("{}|{}|same", file_formats, video_formats));
        }},
       switch_flag("--keep-extension", "Write IMG_1.JPG as IMG_1.JPG.png", options.keep_extension),
       integer_flag("--quality", "From 1 to 100, of JPEG and WebP (90) and of video (the encoder's)",
                    options.encode.quality, 1, 100),
       {"--depth", "8|16|32", "Bits a sample, as far as the format has them (the input's)",
        [&options](const std::string& text) { options.depth = 8 << parse_choice(text, "8|16|32"); }},
       choice_flag("--metadata", "usual|all|none", "What to keep of the input's (usual: no GPS or thumbnail)",
                   options.encode.metadata),
       page_flag(options.decode),
       integer_flag("--max-pixels",
                    fmt::format("Refuse larger images and frames ({})", options.decode.max_pixels),
                    options.decode.max_pixels, 1),
       {"--patch", "auto|N", "Run on overlapping patches that advance by N pixels, for very large images",
        [&options](const std::string& text) {
          options.patch = text == "auto" ? automatic_patches : parse_integer(text, 1, max_elements);
        }}}};
}

FlagGroup batch_flags(RunOptions& options) {
  return {"Batches",
          {switch_flag("--resume", "Skip the inputs that this pipeline has done", options.resume),
           {"--shard", "I/N", "Do part I, from 0, of N parts of the inputs",
            [&options](const std::string& text) {
              const std::vector<std::string> parts = split(text, '/');
              if (parts.size() != 2) fail_usage("'{}' is not I/N, such as 0/4", text);
              const std::int64_t count = parse_integer(parts[1], 1, max_elements);
              options.shard = static_cast<std::uint64_t>(parse_integer(parts[0], 0, count - 1));
              options.shards = static_cast<std::uint64_t>(count);
            }},
           text_flag("--report", "FILE", "Add one JSON line for each input to this file", options.report),
           integer_flag("-j,--jobs", "Files or frames under way at once (cores + 3, up to 19)", options.jobs,
                        1, 1024)}};
}

FlagGroup video_file_flags(RunOptions& options) {
  FlagGroup group = video_flags(options.video);
  group.flags.insert(
      group.flags.begin(),
      text_flag("--codec", "NAME", "FFmpeg's encoder or codec, such as hevc (h264, or vp9 for WebM)",
                options.codec));
  return group;
}

void settle(RunOptions& options) {
  if (options.inputs.empty() && options.lists.empty()) {
    if (const std::optional<std::string> input = take_model_input(options.recipe))
      options.inputs.push_back(*input);
  }
  if (options.patch != no_patches) {
    for (StepRequest& step : options.recipe.steps) step.model.keep_size = true;
  }
  if (options.inputs.empty() && options.lists.empty())
    fail_usage("run needs an INPUT or a --list; see --help");
  const bool detects = !options.boxes.outputs.empty();
  if (options.out.empty() && detects) options.out = "-";
  if (options.out.empty()) {
    fail_usage(
        "run needs -o OUT: a file, a folder, or - for stdout{}",
        options.flags_used.contains("--output") ? "; --output only picks one of a model's results" : "");
  }
  if (detects) {
    if (options.patch != no_patches) fail_usage("--boxes cannot be used with --patch");
    const std::string format = is_folder(options.out) ? options.format : format_of_out(options);
    if (format == "npy") fail_usage("--boxes writes jsonl, a picture or a video, not npy");
    if (!is_one_of(format, fmt::format("{}|{}|same", file_formats, video_formats))) options.format = "jsonl";
    if (format == "jsonl") options.format = format;
    if (!options.boxes.labels_file.empty()) options.boxes.labels = read_lines(options.boxes.labels_file);
  } else {
    if (format_of_out(options) == "jsonl") fail_usage("jsonl is the format of --boxes");
    options.refuse_flags(
        {"--threshold", "--iou", "--box-format", "--box-size", "--no-background", "--labels"},
        "needs --boxes");
  }
  if (options.has_state() && options.recipe.repeat != 1) fail_usage("--state cannot be used with --repeat");
  options.protect(options.other_files());
  if (!options.video.raw_size)
    options.refuse_flags({"--pixel-format"}, "is for raw frames, and needs --size");
  const auto path_of = [](const std::string& output) { return output == "-" ? "/dev/stdout" : output; };
  if (options.report == options.out ||
      (!options.report.empty() && is_same_file(path_of(options.report), path_of(options.out))))
    fail_usage("-o {} and --report {} are the same file", options.out, options.report);
}

/// A video's `-o` with no extension is one file if that can be a stream.
bool wants_folder(const RunOptions& options, bool is_movie) {
  const std::string& out = options.out;
  return is_folder(out) || out.ends_with('/') ||
         (is_movie && out != "-" && extension_of(out).empty() && !std::filesystem::exists(out));
}

int run(RunOptions& options) {
  settle(options);
  const bool is_alone = options.inputs.size() == 1 && options.lists.empty();
  std::error_code unreadable;
  // A pipe can only be read once, so it counts whatever it holds.
  const bool reads_pipe = std::ranges::count(options.inputs, "-") > 0 ||
                          (is_alone && std::filesystem::is_fifo(options.inputs[0], unreadable));
  if ((reads_pipe || options.video.raw_size) && !is_alone)
    fail_usage("stdin or raw frames must be the only input");
  if (reads_pipe && options.inputs[0] == "-") options.protect({"/dev/stdin"});
  handle_stop_signals();
  try {
    if (!is_alone) return run_batch(options, nullptr);
    const std::string& input = options.inputs[0];
    if (!reads_pipe && !options.video.raw_size) {
      const VideoKind kind = video_kind_of(input);
      const bool is_one_video = kind != VideoKind::None && !wants_folder(options, kind == VideoKind::Movie);
      return is_one_video ? run_video(options, nullptr) : run_batch(options, nullptr);
    }
    InputStream stream(input);
    if (stream.peek(1).empty()) throw Error(ErrorCode::BadFormat, stream.name() + " is empty");
    const bool is_video =
        options.video.raw_size || extension_of(input) == "y4m" || stream.starts_with(y4m_magic);
    return is_video ? run_video(options, &stream) : run_batch(options, &stream);
  } catch (const Stopped&) {
    fmt::print(stderr, "tessera: interrupted\n");
    return interrupted_status();
  }
}

}  // namespace

Command run_command() {
  const auto options = std::make_shared<RunOptions>();
  options->jobs = default_jobs();
  std::vector<FlagGroup> groups = step_flags(options->recipe);
  groups.insert(groups.end(), {file_flags(*options), batch_flags(*options), video_file_flags(*options),
                               box_flags(options->boxes), engine_flags(options->engine)});
  for (FlagGroup& group : groups) note_uses(group, options->flags_used);
  add_recipe_flag(groups, options->recipe, OtherFlags::Refuse);
  return {.name = "run",
          .summary = "Run steps on images, arrays, folders or video",
          .examples = R"(An image arrives as float [H, W, C] in 0..1, and an .npy as it is.

Examples:
  tessera run photo.jpg --op transpose=1,0,2 --op tile=2,3,1 -o out.png
  tessera run a.npy --op matmul=b.npy --op relu -o c.npy
  tessera run seed.npy --kernel heat.glsl --set dt=0.1 --repeat 1000 -o out.png
  tessera run frames/ --model upscale.onnx -o large/ --format jpg --resume
  tessera run scan.tif --model upscale.onnx --patch auto -o large.tif
  tessera run photos/ --model faces.onnx --boxes scores,boxes -o faces.jsonl
  tessera run portraits/ --recipe cut-out.recipe -o cut/
  tessera run talk.mp4 --model mask.onnx --resize-back --as person \
    --from input --op blur=12 --op mix=@input,@person -o out.mp4)",
          .groups = std::move(groups),
          .run = [options] { return run(*options); }};
}

}  // namespace tessera::cli
