#include <fmt/core.h>

#include <stdexcept>

#include <tessera/unstable/files.hpp>

#include "tools/pipeline/input.hpp"
#include "tools/pipeline/paths.hpp"
#include "tools/pipeline/recipe_file.hpp"
#include "tools/viewer/saving.hpp"
#include "tools/viewer/ui/screen.hpp"

namespace tessera::viewer {
namespace {

using namespace std::chrono_literals;

/// Dear ImGui sizes tables and dialogs from the frames before.
constexpr int frames_to_settle = 3;
constexpr auto file_poll_interval = 250ms;

struct Options {
  Request request;
  std::string select;
  std::string screenshot;
  std::string transcript;
  glm::ivec2 window_size{1280, 720};
  std::set<std::string> box_flags_used;
};

pipeline::FlagGroup viewer_flags(Options& options) {
  Request& request = options.request;
  const auto set_input = [&](const std::string& path) {
    if (path.empty() || path == "-")
      throw pipeline::UsageError("the window needs a file, which it can read again");
    (request.input.empty() ? request.input : request.more_inputs.emplace_back()) = path;
  };
  const auto set_size = [&](const std::string& text) {
    const auto [width, height] =
        pipeline::parse_size(text, {Window::least_width, Window::least_height}, 8192);
    options.window_size = {width, height};
  };
  using pipeline::text_flag;
  return {
      "Viewer",
      {{"INPUT", "", "Images, .npy files or folders of them; a video; a model; or the folder of a dump",
        set_input},
       text_flag("--select", "NAME", "Start at the pass or tensor with this name, or #N for a number",
                 options.select),
       pipeline::integer_flag("--step", "With --repeat, start at this step", request.position.step, 1),
       pipeline::integer_flag("--frame", "Start at this frame of a video, or file of a folder, from 0",
                              request.position.frame, 0),
       {"--no-fuse", "", "Make each op a pass of its own", [&](const std::string&) { request.fuse = false; }},
       text_flag("--reference", "PATH", "Show the difference from this picture, .npy file or dump",
                 request.reference),
       {"--window", "WxH", "The window's size; by default 1280x720", set_size},
       text_flag("--screenshot", "FILE", "Write a picture of the window, and exit", options.screenshot),
       text_flag("--transcript", "FILE", "Keep the window's text in this file, for scripts",
                 options.transcript)}};
}

/// A model in the place of INPUT becomes the first step.
void settle_input(Request& request) {
  using Kind = pipeline::StepRequest::Kind;
  std::vector<pipeline::StepRequest>& steps = request.recipe.steps;
  if (is_model_file(request.input) && request.more_inputs.empty())
    steps.insert(steps.begin(),
                 {Kind::Model, std::exchange(request.input, {}), request.recipe.model_defaults});
  if (!request.input.empty()) return;
  if (steps.empty() || steps.front().kind != Kind::Model)
    throw pipeline::UsageError("name an input: an image, an .npy file, a folder, a video, a model or a dump");
  request.input = pipeline::take_model_input(request.recipe).value_or("");
}

void check_usage(const Options& options) {
  const Request& request = options.request;
  if (is_dump(request.input) && (!request.recipe.steps.empty() || !request.more_inputs.empty())) {
    throw pipeline::UsageError("a dump takes no steps and no other inputs; name one file in it");
  }
  if (request.position.step > request.recipe.repeat) {
    throw pipeline::UsageError(
        fmt::format("--step {} is past the last step, {}", request.position.step, request.recipe.repeat));
  }
  if (!request.settings.headless.device.empty()) {
    throw pipeline::UsageError("--device is for `tessera run`; a window uses the device of its display");
  }
  if (request.boxes.outputs.empty() && !options.box_flags_used.empty())
    pipeline::fail_usage("{} needs --boxes", *options.box_flags_used.begin());

  std::vector<std::string> inputs = request.more_inputs;
  inputs.push_back(request.input);
  for (const std::string& output : {options.screenshot, options.transcript}) {
    pipeline::refuse_overwriting(output, files_of(request));
    const bool could_be_input =
        pipeline::identity_of(output) &&
        pipeline::is_one_of(pipeline::extension_of(output), pipeline::input_extensions);
    for (const std::string& folder : inputs) {
      if (could_be_input && pipeline::is_folder(folder) &&
          pipeline::resolved(output).starts_with(pipeline::resolved(folder) + "/"))
        pipeline::fail_usage("{} is one of the inputs in {}; choose another name", output, folder);
    }
  }
}

/// The window and what is in it.
class App {
 public:
  explicit App(const Options& options)
      : options_(options),
        window_(options.window_size, options.screenshot.empty()),
        session_(Window::host(), options.request),
        screen_(session_, (options.window_size.y >= 1000 ? 18 : 16) * window_.scale()) {
    if (!options.select.empty()) session_.select(options.select);
    if (!options.request.reference.empty()) session_.show_difference(true);
    if (options.request.recipe.check_finite) session_.run_until_special();
  }

  /// Draws only while something changes, and otherwise sleeps.
  int interact() {
    int frames_due = frames_to_settle;
    while (!window_.should_close() && !screen_.wants_to_quit()) {
      const bool disturbed = window_.wait(frames_due > 0 ? 0ms : file_poll_interval);
      if (const auto path = window_.take_drop()) session_.open(*path);
      session_.watch_files();
      if (disturbed || session_.busy()) frames_due = frames_to_settle;
      if (frames_due == 0) continue;

      // The frame comes first, so that it says what the work is.
      const Request& request = session_.request();
      window_.set_title(
          short_name(request.input.empty() ? request.recipe.steps.front().argument : request.input) +
          " - tessera-view");
      const std::string transcript = draw(--frames_due == 0);
      window_.end_frame();
      window_.present();
      publish(transcript);
      // Filling in the list can take a whole run at a time, so it waits for the rest of a click.
      if (session_.busy() && !(session_.only_surveys() && window_.has_events())) {
        // While nobody touches the window, the list's columns need not be drawn each time that they grow.
        const auto next_frame = std::chrono::steady_clock::now() + file_poll_interval;
        const bool surveys = session_.only_surveys();
        do {
          session_.work();
        } while (surveys && session_.only_surveys() && !window_.wait(0ms) &&
                 std::chrono::steady_clock::now() < next_frame);
        frames_due = frames_to_settle;
      }
    }
    return pipeline::exit_done;
  }

  /// The picture is written even after an error, which it then shows.
  int take_screenshot() {
    while (session_.busy()) session_.work();
    // A hidden window owns no pixels.
    const Texture target(GL_RGBA8, window_.framebuffer_size());
    for (int frame = 1; frame <= frames_to_settle; ++frame) {
      publish(draw(frame == frames_to_settle));
      const RenderScope scope(target);
      window_.end_frame();
    }
    save_pixels(options_.screenshot, RenderScope(target).read(), Origin::BottomLeft);
    if (!session_.error().empty()) throw std::runtime_error(session_.error());
    return pipeline::exit_done;
  }

 private:
  std::string draw(bool last) { return screen_.draw(window_.begin_frame(screen_.takes_keys()), last); }

  void publish(const std::string& transcript) const {
    if (!options_.transcript.empty())
      unstable::write_file(options_.transcript, std::as_bytes(std::span(transcript)));
  }

  const Options& options_;
  Window window_;
  Session session_;
  Screen screen_;
};

}  // namespace
}  // namespace tessera::viewer

int main(int argc, char** argv) {
  using namespace tessera;
  viewer::Options options;
  pipeline::Command command{
      .name = "tessera-view",
      .summary =
          "Shows what every pass of a pipeline did. Takes the steps and engine flags of `tessera run`.",
      .examples =
          "Examples:\n"
          "  tessera-view photo.png --kernel sharpen.glsl\n"
          "  tessera-view photo.png --model net.onnx --select conv3 --screenshot conv3.png\n"
          "  tessera-view clip.mp4 --model faces.onnx --boxes scores,boxes\n"
          "  tessera-view net.onnx\n"
          "  tessera-view dump-folder",
      .groups = pipeline::step_flags(options.request.recipe),
      .run = [&] {
        viewer::settle_input(options.request);
        viewer::check_usage(options);
        viewer::App app(options);
        return options.screenshot.empty() ? app.interact() : app.take_screenshot();
      }};
  command.groups.insert(command.groups.begin(), viewer::viewer_flags(options));
  viewer::Request& request = options.request;
  pipeline::note_uses(command.groups.emplace_back(pipeline::box_flags(request.boxes)),
                      options.box_flags_used);
  for (pipeline::FlagGroup group :
       {pipeline::FlagGroup{"Files", {pipeline::page_flag(request.decode)}},
        pipeline::video_flags(request.video), pipeline::engine_flags(request.settings)}) {
    pipeline::keep_uses(group, request.fixed_flags);
    command.groups.push_back(std::move(group));
  }
  pipeline::add_recipe_flag(command.groups, options.request.recipe, pipeline::OtherFlags::PassOver);
  return pipeline::run_program(command, {}, argc, argv);
}
