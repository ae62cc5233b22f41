#include <array>
#include <cctype>

#include "tools/viewer/ui/screen.hpp"

namespace tessera::viewer {
namespace {

constexpr double zoom_per_key = 2;

struct KeyHelp {
  const char* keys;
  const char* hint;  ///< For the status bar, which has room for a few.
  const char* help;
};

constexpr std::array<KeyHelp, 24> key_help = {{
    {"↑ ↓", "pass", "Select the pass above or below"},
    {"/, W", nullptr, "Search the passes; list the weights too"},
    {"V", "graph", "Make the graph tall or low"},
    {"N", "first NaN", "Jump to the first NaN, Inf or value at float16's limit"},
    {"U", "fusion", "Turn fusion off or on"},
    {"T", "texture", "Switch between the tensor and its texture"},
    {"G", "GLSL", "Show the pass's GLSL"},
    {"P", "split", "Keep this tensor on the left of a split view"},
    {"O", "over input", "Lay the tensor over the input picture"},
    {"Wheel, + -", nullptr, "Zoom about the cursor; drag to pan"},
    {"F", nullptr, "Fit the picture"},
    {"C", "channels", "One channel, RGB, or all channels"},
    {"[ ]", nullptr, "The channel before or after"},
    {"L", nullptr, "Channels last or first"},
    {"M", nullptr, "The next colour map"},
    {"A   , .", nullptr, "Automatic or typed range; less or more exposure"},
    {"D", "difference", "Show the difference from the reference"},
    {"J", nullptr, "Jump to the first pass that drifts"},
    {"← → Home End", nullptr, "Go through the steps of --repeat, or else the frames or files"},
    {"Page Up, Down", nullptr, "The frame or file before or after"},
    {"Space, X", nullptr, "Play; run until a value is not finite"},
    {"S, Y, R", nullptr, "Save what is selected; copy its command; reload the files"},
    {"Esc, Q", nullptr, "Stop, or dismiss a message; quit"},
    {"H", "all keys", "This list"},
}};

template <class Value>
void toggle(Value& value, Value on, Value off) {
  value = value == on ? off : on;
}

}  // namespace

void Screen::press(const Key& key) {
  using enum Key::Name;
  if (dialog_ != Dialog::None) {
    if (key.name == Escape || dialog_ == Dialog::Help) dialog_ = Dialog::None;
    return;
  }
  // These two work from the search field too.
  if (key.name == Up || key.name == Down) list_.move_selection(session_, key.name == Up ? -1 : 1);
  if (ImGui::IsAnyItemActive()) return;

  if (key.name == Character) press_character(key.character);
  if (key.name == Help) open(Dialog::Help);
  if (key.name == Escape) {
    const bool has_message = !session_.error().empty() || !session_.notice().empty();
    const bool stops = session_.only_surveys() ? !has_message : session_.busy();
    stops ? session_.cancel() : session_.dismiss_messages();
  }
  if ((key.name == PageUp || key.name == PageDown) && session_.length(Timeline::Frames) > 1)
    session_.move(Timeline::Frames, key.name == PageUp ? -1 : 1);
  const Timeline timeline = session_.main_timeline();
  const std::int64_t length = session_.length(timeline);
  if (length == 1) return;
  if (key.name == Left || key.name == Right) session_.move(timeline, key.name == Left ? -1 : 1);
  if (key.name == Home || key.name == End) session_.go_to(timeline, key.name == Home ? 0 : length - 1);
}

void Screen::press_character(unsigned character) {
  View& view = session_.view();
  const std::optional<Shown>& shown = session_.shown();
  switch (character < 128 ? std::tolower(static_cast<int>(character)) : 0) {
    case '/':
      frames_until_focus_ = frames_to_focus;
      return list_.focus_search();
    case 'n':
      return session_.find_special();
    case 'u':
      if (session_.live() != nullptr) session_.set_fusion(!session_.request().fuse);
      return;
    case 't':
      return toggle(view.surface, Surface::Texture, Surface::Tensor);
    case 'g':
      return toggle(view.surface, Surface::Glsl, Surface::Tensor);
    case '+':
    case '=':
      return canvas_.zoom(session_, zoom_per_key);
    case '-':
      return canvas_.zoom(session_, 1 / zoom_per_key);
    case 'f':
      return view.camera().fit();
    case 'c':
      return view.next_channel_mode();
    case '[':
    case ']':
      return view.move_channel(character == '[' ? -1 : 1);
    case 'l':
      if (view.shape.rank() >= 3) view.set_channels_last(!view.slicing.channels_last);
      return;
    case 'm':
      if (shown) view.next_colour_map(*shown);
      return;
    case 'a':
      if (shown) view.toggle_automatic_range(*shown);
      return;
    case ',':
    case '.':
      if (shown) view.change_exposure(*shown, character == ',' ? -0.5F : 0.5F);
      return;
    case 'p':
      return session_.toggle_pin();
    case 'o':
      return session_.show_over_input(!view.over_input && session_.has_input_picture());
    case 'v':
      return toggle(graph_is_tall_, true, false);
    case 'w':
      return list_.toggle_weights();
    case 'y':
      return copy_command();
    case 'd':
      return session_.show_difference(!session_.shows_difference());
    case 'j':
      return session_.find_drift();
    case ' ':
      return session_.moving() ? session_.cancel() : session_.play(session_.main_timeline());
    case 'x':
      return session_.run_until_special();
    case 's':
      return open(Dialog::Save);
    case 'r':
      return session_.reload();
    case 'h':
    case '?':
      return open(Dialog::Help);
    case 'q':
      quit_ = true;
      return;
    default:
      return;
  }
}

void Screen::draw_key_hints() {
  const auto draw_hint = [&](const char* keys, const char* hint) {
    ui_.text("", keys, theme::accent);
    ImGui::SameLine();
    ui_.text("", hint, theme::dim);
    ImGui::SameLine(0, em(1.1F));
  };
  draw_hint("Wheel", "zoom");
  draw_hint("Drag", "pan");
  for (const KeyHelp& key : key_help) {
    // A narrow window keeps room for the last, which leads to all the others.
    const bool fits = ImGui::GetContentRegionAvail().x > em(13) || &key == &key_help.back();
    if (key.hint != nullptr && fits) draw_hint(key.keys, key.hint);
  }
  ImGui::NewLine();
}

void Screen::draw_key_table() {
  ui_.heading("Keys");
  // All of them fit in the least window.
  ImGui::PushFont(ImGui::GetIO().DisplaySize.y < em(38) ? ui_.small : nullptr);
  ImGui::PushStyleVar(ImGuiStyleVar_ItemSpacing, {0, em(0.2F)});
  for (const KeyHelp& key : key_help) {
    ui_.text("", key.keys, theme::accent, em(9));
    ImGui::SameLine(em(9));
    ui_.text("help", key.help, theme::text, em(34));
  }
  ImGui::PopStyleVar();
  ImGui::PopFont();
}

}  // namespace tessera::viewer
