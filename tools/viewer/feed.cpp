#include "tools/viewer/feed.hpp"

#include <filesystem>

#include "tools/pipeline/input_lists.hpp"

namespace tessera::viewer {

Feed::Feed(const Request& request) : decode_(request.decode) {
  const std::string& input = request.input;
  if (input.empty()) {
    const pipeline::StepRequest& model = request.recipe.steps.at(0);
    kind_ = Kind::MadeUp;
    made_up_ = pipeline::made_up_input(model.argument, model.model);
    files_.push_back({"", made_up_.picture ? "test card" : "made-up input"});
    return;
  }
  add(input, request);
  for (const std::string& path : request.more_inputs) add(path, request);
  if (files_.empty()) throw Error(ErrorCode::InvalidArgument, "found no image or .npy file in " + input);

  const bool is_alone = request.more_inputs.empty() && !pipeline::is_folder(input);
  for (const File& each : files_) {
    if (!request.video.raw_size && pipeline::video_kind_of(each.path) == pipeline::VideoKind::None) continue;
    if (!is_alone) pipeline::fail_usage("{} is a video, which must be the only input", each.path);
    kind_ = Kind::Video;
    video_.emplace(input, request.video, decode_.max_pixels);
  }
}

void Feed::add(const std::string& path, const Request& request) {
  if (!pipeline::is_folder(path)) return files_.push_back({path, pipeline::file_name(path)});
  const std::size_t start = (std::filesystem::path(path) / "").native().size();
  // A folder of partners may lie among the inputs.
  for (const std::string& found : pipeline::inputs_in(path, pipeline::possible_files(request.recipe)))
    files_.push_back({found, found.substr(start)});
}

Feed::Frame Feed::load(const pipeline::Pipeline& steps, std::int64_t frame) {
  pipeline::Input input = kind_ == Kind::Files ? pipeline::load_input(path(frame), decode_)
                          : kind_ == Kind::Video
                              ? pipeline::Input{.values = Array::zeros({}, DType::Float32), .picture = true}
                              : made_up_;
  for (const std::string& partner : steps.partners_of(name(frame)))
    input.partners.push_back(pipeline::load_input(partner));
  std::vector<Tensor> data = pipeline::upload(steps.engine(), input);
  if (video_) data.front() = video_->picture(steps.engine(), frame);
  steps.engine().eval(data);
  return {std::move(input), std::move(data)};
}

}  // namespace tessera::viewer
