#include "tools/viewer/command.hpp"

#include <algorithm>

#include "tools/viewer/saving.hpp"

namespace tessera::viewer {
namespace {

using pipeline::FlagUse;

std::string as_operand(const std::string& path) { return path.starts_with('-') ? "./" + path : path; }

bool writes_one_file(const Request& request, const Run& run) {
  const auto is_output = [](const Entry& each) { return each.record.role == Role::Output; };
  return !request.boxes.outputs.empty() || std::ranges::count_if(run.entries(), is_output) == 1;
}

/// A name that no file has yet, for what `tessera run` writes.
std::string output_for(const Request& request, const Feed& feed, const Run& run, const Entry& entry) {
  if (!writes_one_file(request, run)) return suggest_file_name("results", "") + "/";
  if (feed.kind() != Feed::Kind::Video)
    return suggest_file_name("result", entry.is_picture ? ".png" : ".npy");
  const bool is_movie = pipeline::video_kind_of(request.input) == pipeline::VideoKind::Movie;
  return suggest_file_name("result", is_movie ? ".mp4" : ".y4m");
}

}  // namespace

std::string command_for(const Request& request, const Feed* feed, const Run& run, std::size_t index,
                        bool difference) {
  const Entry& entry = run.entries().at(index);
  const bool compares = difference && !request.reference.empty();
  std::vector<FlagUse> selection{{"--select", run.unique_name(index)}};
  if (compares) selection.push_back({"--reference", request.reference});
  const auto* live = dynamic_cast<const LiveRun*>(&run);
  if (live == nullptr) return pipeline::command_text({"tessera-view", as_operand(request.input)}, selection);

  const Position position = live->position();
  const bool is_result = request.boxes.outputs.empty() ? entry.record.role == Role::Output : index == 0;
  const bool can_run =
      is_result && !compares && feed->kind() != Feed::Kind::MadeUp &&
      (feed->kind() != Feed::Kind::Video || (entry.is_picture && writes_one_file(request, run)));
  pipeline::Recipe recipe = request.recipe;
  if (can_run) recipe.repeat = position.step;

  std::vector<std::string> paths = live->pipeline().files();
  std::ranges::copy(live->pipeline().folders(), std::back_inserter(paths));
  std::vector<FlagUse> flags = pipeline::uses_for(recipe, paths);
  std::ranges::copy(pipeline::uses_for(request.boxes), std::back_inserter(flags));
  std::ranges::copy(request.fixed_flags, std::back_inserter(flags));

  if (can_run) {
    const std::string& path = feed->path(position.frame);
    const std::string& name = feed->name(position.frame);
    // A partner is found by the input's path from its folder on.
    if (!live->pipeline().folders().empty() && name != pipeline::file_name(path))
      flags.push_back({"--root", path.substr(0, path.size() - name.size())});
    flags.push_back({"-o", output_for(request, *feed, *live, entry)});
    return pipeline::command_text({"tessera", "run", as_operand(path)}, flags);
  }
  std::vector<std::string> words{"tessera-view"};
  if (!request.input.empty()) words.push_back(as_operand(request.input));
  std::ranges::transform(request.more_inputs, std::back_inserter(words), as_operand);
  if (!request.fuse) flags.push_back({"--no-fuse"});
  if (position.frame > 0) flags.push_back({"--frame", std::to_string(position.frame)});
  if (position.step > 1) flags.push_back({"--step", std::to_string(position.step)});
  std::ranges::copy(selection, std::back_inserter(flags));
  return pipeline::command_text(words, flags);
}

}  // namespace tessera::viewer
