#include "tests/viewer/desktop.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <sstream>
#include <thread>
#include <utility>

#include <tessera/io.hpp>

// Last, since its macros take names such as None and Bool.
#include <X11/Xatom.h>
#include <X11/Xlib.h>
#include <X11/Xutil.h>

namespace tessera::testing {
namespace {

/// Far beyond what a loaded machine needs; only a failing test waits this long.
constexpr std::chrono::seconds patience(120);

bool eventually(const std::function<bool()>& holds) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

/// Xvfb on a display number that it finds free, for as long as the tests run.
struct Server {
  Server() {
    const auto number = [&] { return read_text(folder / "number"); };
    if (!eventually([&] { return number().ends_with('\n') || process.status(); }) || process.status()) {
      throw std::runtime_error("Xvfb did not start: " + read_text(folder / "log"));
    }
    name = ":" + std::to_string(std::stoi(number()));
    display = XOpenDisplay(name.c_str());
    if (display == nullptr) throw std::runtime_error("cannot connect to Xvfb on " + name);
  }
  ~Server() { XCloseDisplay(display); }

  TemporaryFolder folder;
  Child process{{"sh", "-c", "exec Xvfb -displayfd 3 -screen 0 1920x1080x24 -nolisten tcp -noreset 3>number"},
                folder.path(),
                folder / "log"};
  std::string name;
  Display* display = nullptr;
};

Server& server() {
  static Server instance;
  return instance;
}

Words viewer_command(const Words& arguments, bool with_display) {
  Words words{"env", "-u", "DISPLAY", "-u", "WAYLAND_DISPLAY"};
  if (with_display) words.push_back("DISPLAY=" + server().name);
  // All the windows share one cache of programs.
  words.insert(words.end(),
               {TESSERA_VIEW, "--host-threshold", "0", "--cache-dir", server().folder / "cache"});
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

Words with_transcript(Words arguments) {
  arguments.insert(arguments.end(), {"--transcript", "transcript"});
  return arguments;
}

std::vector<Item> parse_transcript(const std::string& text) {
  std::istringstream lines(text);
  std::string line;
  if (!std::getline(lines, line) || line != "tessera-transcript 1") return {};
  std::vector<Item> items;
  while (std::getline(lines, line)) {
    Item& item = items.emplace_back();
    std::istringstream(line) >> item.key >> item.x >> item.y >> item.width >> item.height;
    item.text = line.substr(line.rfind('\t') + 1);
  }
  return items;
}

Atom atom(const char* name) { return XInternAtom(server().display, name, False); }

void send_message(Window to, const char* type, const std::array<unsigned long, 5>& data) {
  XEvent event{.xclient = {.type = ClientMessage, .window = to, .message_type = atom(type), .format = 32}};
  std::ranges::copy(data, event.xclient.data.l);
  XSendEvent(server().display, to, False, NoEventMask, &event);
}

}  // namespace

std::string read_text(const std::string& path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

void write_text(const std::string& path, const std::string& text) { std::ofstream(path) << text; }

void write_counting(const std::string& path, const Shape& shape) {
  std::vector<float> values(static_cast<std::size_t>(shape.elements()));
  std::iota(values.begin(), values.end(), 0.0F);
  io::write_npy(path, Array::of<float>(shape, values));
}

Rgb grey(double share) {
  const auto level = static_cast<int>(std::lround(255 * share));
  return {level, level, level};
}

Point beside_number(Point middle) { return {middle.x, middle.y + 18}; }

Child::Child(const Words& words, const std::string& folder, const std::string& log) : log_(log) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  const int error = posix_spawnp(&pid_, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::runtime_error("cannot start " + words[0]);
}

Child::~Child() {
  if (status()) return;
  signal(SIGTERM);
  signal(SIGCONT);
  waitpid(pid_, nullptr, 0);
}

std::optional<int> Child::status() {
  int raw = 0;
  if (!status_ && waitpid(pid_, &raw, WNOHANG) == pid_)
    status_ = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
  return status_;
}

int Child::wait() {
  if (!eventually([&] { return status().has_value(); }))
    throw std::runtime_error("it did not end: " + output());
  return *status_;
}

void Child::signal(int number) const { kill(pid_, number); }

std::string Child::output() const { return read_text(log_); }

double Child::cpu_seconds() const {
  clockid_t clock = 0;
  timespec time{};
  if (clock_getcpuclockid(pid_, &clock) != 0 || clock_gettime(clock, &time) != 0) {
    throw std::runtime_error("cannot read the CPU time of a child");
  }
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

Outcome run_viewer(const TemporaryFolder& folder, const Words& arguments, bool with_display) {
  Child child(viewer_command(arguments, with_display), folder.path(), folder / "log");
  return {child.wait(), child.output()};
}

void run_shell(const TemporaryFolder& folder, const std::string& line) {
  Child child({"env", "DISPLAY=" + server().name, "sh", "-c", R"(PATH="$1:$2:$PATH"; eval "$3")", "sh",
               TESSERA_PROGRAM_FOLDER, std::filesystem::path(TESSERA_VIEW).parent_path(), line},
              folder.path(), folder / "shell-log");
  const int status = child.wait();
  INFO(line << "\n" << child.output());
  REQUIRE(status == 0);
}

Point Item::at(double across, double down) const {
  return {x + static_cast<int>(across * width), y + static_cast<int>(down * height)};
}

OpenViewer::OpenViewer(const TemporaryFolder& folder, const Words& arguments)
    : folder_(folder),
      process_(viewer_command(with_transcript(arguments), true), folder.path(), folder / "log") {
  expect("state", "idle");
  // With no window manager it lies at the screen's corner, and nothing else gives it the keyboard.
  xdotool({"search", "--onlyvisible", "--name", "tessera-view"});
  window_ = std::stoul(read_text(folder_ / "xdotool"));
  settle_after({"windowfocus", std::to_string(window_), "mousemove", "1", "1", "mousemove", "2", "2"});
}

void OpenViewer::xdotool(Words words) {
  words.insert(words.begin(), {"env", "DISPLAY=" + server().name, "xdotool"});
  Child child(words, folder_.path(), folder_ / "xdotool");
  if (child.wait() != 0) FAIL("xdotool failed: " << child.output());
}

void OpenViewer::settle_after(const Words& words) {
  expect("state", "idle");
  const long before = frame_stamp();
  xdotool(words);
  await("a frame", [&] { return frame_stamp() != before; });
  expect("state", "idle");
}

void OpenViewer::press(const Words& keys) {
  // With the default delay: GLFW drops a press that has the same millisecond as the last of that key.
  Words words{"key"};
  words.insert(words.end(), keys.begin(), keys.end());
  xdotool(words);
}

void OpenViewer::type(const std::string& text) { xdotool({"type", "--", text}); }

void OpenViewer::enter(const std::string& text) {
  type(text);
  press({"Return"});
}

void OpenViewer::move(Point to) {
  if (std::exchange(pointer_, to) != to)
    settle_after({"mousemove", std::to_string(to.x), std::to_string(to.y)});
}

void OpenViewer::click(Point at) {
  move(at);
  settle_after({"mousedown", "1"});
  settle_after({"mouseup", "1"});
}

void OpenViewer::wheel(int notches) {
  settle_after(
      {"click", "--delay", "0", "--repeat", std::to_string(std::abs(notches)), notches > 0 ? "4" : "5"});
}

void OpenViewer::drag(Point from, Point to) {
  move(from);
  settle_after({"mousedown", "1"});
  move(to);
  settle_after({"mouseup", "1"});
}

void OpenViewer::while_blocked(const Words& commands) {
  expect("state", "idle");
  process_.signal(SIGSTOP);
  xdotool(commands);
  pointer_ = {};
  process_.signal(SIGCONT);
}

void OpenViewer::set_slider(const std::string& key, const std::string& number) {
  const Point slider = item(key).at();
  move(slider);
  settle_after({"keydown", "ctrl"});
  click(slider);
  settle_after({"keyup", "ctrl"});
  enter(number);
  expect(key, number);
}

std::string OpenViewer::copy_command() {
  click(item("copy_command").at());
  expect_part("notice", "Copied");
  Display* display = server().display;
  const Window receiver = XCreateSimpleWindow(display, DefaultRootWindow(display), 0, 0, 1, 1, 0, 0, 0);
  XConvertSelection(display, atom("CLIPBOARD"), atom("UTF8_STRING"), atom("PASTED"), receiver, CurrentTime);
  XEvent event{};
  await("the clipboard",
        [&] { return XCheckTypedWindowEvent(display, receiver, SelectionNotify, &event) != 0; });
  Atom type = 0;
  int format = 0;
  unsigned long count = 0;
  unsigned long left = 0;
  unsigned char* bytes = nullptr;
  XGetWindowProperty(display, receiver, atom("PASTED"), 0, 1 << 16, True, AnyPropertyType, &type, &format,
                     &count, &left, &bytes);
  std::string text(bytes, bytes + count);
  XFree(bytes);
  XDestroyWindow(display, receiver);
  return text;
}

void OpenViewer::drop(const std::string& path) {
  // The source's side of the XDND protocol, version 5.
  Display* display = server().display;
  const Window source = XCreateSimpleWindow(display, DefaultRootWindow(display), 0, 0, 1, 1, 0, 0, 0);
  XSetSelectionOwner(display, atom("XdndSelection"), source, CurrentTime);
  send_message(window_, "XdndEnter", {source, 5UL << 24U, atom("text/uri-list")});
  send_message(window_, "XdndPosition",
               {source, 0, 600UL << 16U | 300UL, CurrentTime, atom("XdndActionCopy")});
  send_message(window_, "XdndDrop", {source, 0, CurrentTime});

  XEvent event{};
  await("a request for the dropped file",
        [&] { return XCheckTypedEvent(display, SelectionRequest, &event) != 0; });
  const XSelectionRequestEvent request = event.xselectionrequest;
  const std::string list = "file://" + path + "\r\n";
  XChangeProperty(display, request.requestor, request.property, request.target, 8, PropModeReplace,
                  reinterpret_cast<const unsigned char*>(list.data()), static_cast<int>(list.size()));
  event.xselection = {.type = SelectionNotify,
                      .requestor = request.requestor,
                      .selection = request.selection,
                      .target = request.target,
                      .property = request.property,
                      .time = request.time};
  XSendEvent(display, request.requestor, False, NoEventMask, &event);
  XFlush(display);
}

void OpenViewer::await(const std::string& what, const std::function<bool()>& holds) {
  std::string transcript;
  bool held = false;
  eventually([&] {
    transcript = read_text(folder_ / "transcript");
    items_ = parse_transcript(transcript);
    held = holds();
    return held || process_.status();
  });
  INFO("waiting for " << what << "\nThe window shows:\n"
                      << transcript << "and printed:\n"
                      << process_.output());
  REQUIRE(held);
}

Item OpenViewer::expect(const std::string& key, const std::string& text) {
  await(key + " to be '" + text + "'",
        [&] { return texts("state") == Words{"idle"} && std::ranges::count(texts(key), text) > 0; });
  const std::vector<Item> found = items(key);
  return *std::ranges::find(found, text, &Item::text);
}

Item OpenViewer::expect_part(const std::string& key, const std::string& part) {
  const auto has_part = [&](const Item& candidate) { return candidate.text.find(part) != std::string::npos; };
  await(key + " to hold '" + part + "'",
        [&] { return texts("state") == Words{"idle"} && std::ranges::any_of(items(key), has_part); });
  const std::vector<Item> found = items(key);
  return *std::ranges::find_if(found, has_part);
}

void OpenViewer::expect_none(const std::string& key) {
  await("no " + key, [&] { return texts("state") == Words{"idle"} && items(key).empty(); });
}

void OpenViewer::expect_pixel(Point at, Rgb colour) {
  const auto close = [](int a, int b) { return std::abs(a - b) <= 2; };
  const Rgb first = pixel(at);
  CAPTURE(at.x, at.y, colour, first);
  await("a pixel's colour", [&] { return std::ranges::equal(pixel(at), colour, close); });
}

std::vector<Item> OpenViewer::items(const std::string& key) const {
  std::vector<Item> found = items_;
  std::erase_if(found, [&](const Item& candidate) { return candidate.key != key; });
  return found;
}

Item OpenViewer::item(const std::string& key) const {
  INFO(key);
  REQUIRE(items(key).size() == 1);
  return items(key).front();
}

Words OpenViewer::texts(const std::string& key) const {
  Words found;
  for (const Item& each : items(key)) found.push_back(each.text);
  return found;
}

std::string OpenViewer::text_in(const Item& row, const std::string& key) const {
  for (const Item& each : items(key)) {
    if (each.at().y >= row.y && each.at().y < row.y + row.height) return each.text;
  }
  return "";
}

Point OpenViewer::cell(int x, int y) const {
  const Item picture = item("picture");
  const int columns = std::stoi(picture.text);
  const int rows = std::stoi(picture.text.substr(picture.text.find('x') + 1));
  return picture.at((x + 0.5) / columns, (y + 0.5) / rows);
}

Rgb OpenViewer::pixel(Point at) const {
  XImage* image = XGetImage(server().display, window_, at.x, at.y, 1, 1, AllPlanes, ZPixmap);
  const unsigned long value = XGetPixel(image, 0, 0);
  XDestroyImage(image);
  return {static_cast<int>(value >> 16U & 255U), static_cast<int>(value >> 8U & 255U),
          static_cast<int>(value & 255U)};
}

long OpenViewer::frame_stamp() const {
  struct stat status{};
  stat((folder_ / "transcript").c_str(), &status);
  return status.st_mtim.tv_sec * 1'000'000'000L + status.st_mtim.tv_nsec;
}

}  // namespace tessera::testing
