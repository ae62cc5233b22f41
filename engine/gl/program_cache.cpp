#include "engine/gl/program_cache.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "engine/gl/binary_store.hpp"
#include "engine/gl/compile_log.hpp"
#include "tex_util/require.hpp"

namespace tessera::gl {
namespace {

struct Entry {
  std::shared_ptr<Program> program;
  GLuint shader = 0;  ///< While it is being compiled from source.
  std::int64_t last_request = 0;
};

using GetParameter = PFNGLGETPROGRAMIVPROC;

GLint parameter(GetParameter get, GLuint object, GLenum name) {
  GLint value = 0;
  get(object, name, &value);
  return value;
}

std::string info_log(GetParameter get, PFNGLGETPROGRAMINFOLOGPROC get_log, GLuint object) {
  std::string log(parameter(get, object, GL_INFO_LOG_LENGTH), '\0');
  GLsizei length = 0;
  get_log(object, static_cast<GLsizei>(log.size()), &length, log.data());
  log.resize(length);
  return log;
}

}  // namespace

struct ProgramCache::State {
  State(Context& owner, const std::string& folder, std::size_t most_programs)
      : context(owner), gl(owner.functions()), capacity(most_programs) {
    const bool has_binaries =
        context.features().program_binaries && !context.profile().quirks.binaries_lose_options;
    if (!folder.empty() && has_binaries) disk.emplace(folder + "/programs");
  }

  [[nodiscard]] std::string companion_source(const Program& program) const {
    return glsl::companion_source(is_desktop(gl) ? glsl::Dialect::Desktop : glsl::Dialect::Es, program.text);
  }

  [[nodiscard]] BinaryKey key_of(const Program& program) const {
    const DeviceInfo& device = context.info();
    return BinaryKey::of(fmt::format("{}\n{}\n{}\n{}\n{}", device.vendor, device.renderer, device.version,
                                     companion_source(program), program.text.source));
  }

  [[nodiscard]] bool is_linked(const Program& program) const {
    return parameter(gl.GetProgramiv, program.name, GL_LINK_STATUS) == GL_TRUE;
  }

  /// An unknown format would raise a GL error, in the host's debug callback too.
  [[nodiscard]] bool knows_format(GLenum format) const {
    std::vector<GLint> formats(get_integer(gl, GL_NUM_PROGRAM_BINARY_FORMATS));
    gl.GetIntegerv(GL_PROGRAM_BINARY_FORMATS, formats.data());
    return std::ranges::count(formats, static_cast<GLint>(format)) > 0;
  }

  bool load(Program& program) {
    const std::optional<Binary> binary = disk ? disk->load(key_of(program)) : std::nullopt;
    if (!binary || !knows_format(binary->format)) return false;
    gl.ProgramBinary(program.name, binary->format, binary->bytes.data(),
                     static_cast<GLsizei>(binary->bytes.size()));
    return is_linked(program);
  }

  void store(const Program& program) {
    Binary binary;
    binary.bytes.resize(parameter(gl.GetProgramiv, program.name, GL_PROGRAM_BINARY_LENGTH));
    if (binary.bytes.empty()) return;
    GLsizei length = 0;
    gl.GetProgramBinary(program.name, static_cast<GLsizei>(binary.bytes.size()), &length, &binary.format,
                        binary.bytes.data());
    binary.bytes.resize(length);
    if (length > 0) disk->store(key_of(program), binary);
  }

  GLuint created(GLuint name) {
    if (name != 0) return name;
    context.check_errors("creating a program");
    fail(ErrorCode::OutOfMemory, "the driver could not create a program");
  }

  GLuint compile(GLenum stage, const std::string& source) {
    const GLuint shader = created(gl.CreateShader(stage));
    const char* text = source.c_str();
    gl.ShaderSource(shader, 1, &text, nullptr);
    gl.CompileShader(shader);
    return shader;
  }

  void start(Entry& entry) try {
    Program& program = *entry.program;
    program.name = created(gl.CreateProgram());
    if (load(program)) {
      ++loaded_count;
      return;
    }
    const glsl::ShaderStage stage = program.text.stage;
    if (stage != glsl::ShaderStage::Compute) {
      const std::string source = companion_source(program);
      GLuint& companion = companions[source];
      if (companion == 0)
        companion =
            compile(stage == glsl::ShaderStage::Vertex ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER, source);
      gl.AttachShader(program.name, companion);
    }
    constexpr std::array<GLenum, 3> types{GL_FRAGMENT_SHADER, GL_COMPUTE_SHADER, GL_VERTEX_SHADER};
    entry.shader = compile(types.at(static_cast<std::size_t>(stage)), program.text.source);
    gl.AttachShader(program.name, entry.shader);
    if (disk) gl.ProgramParameteri(program.name, GL_PROGRAM_BINARY_RETRIEVABLE_HINT, GL_TRUE);
    gl.LinkProgram(program.name);
    ++compiled_count;
  } catch (...) {
    unload(entry);
    throw;
  }

  [[noreturn]] void fail_to_link(Entry& entry) {
    const Program& program = *entry.program;
    const bool compiled = parameter(gl.GetShaderiv, entry.shader, GL_COMPILE_STATUS) == GL_TRUE;
    const std::string log = compiled ? info_log(gl.GetProgramiv, gl.GetProgramInfoLog, program.name)
                                     : info_log(gl.GetShaderiv, gl.GetShaderInfoLog, entry.shader);
    unload(entry);
    context.check_errors("compiling a shader");
    fail(ErrorCode::ShaderCompile, "a shader did not {}: {}", compiled ? "link" : "compile",
         log.empty() ? "the driver gave no reason" : locate_in_user_text(log, program.text.user_origins));
  }

  /// Deletes the GL objects, and keeps the text.
  void unload(Entry& entry) const {
    gl.DeleteProgram(std::exchange(entry.program->name, 0));
    gl.DeleteShader(std::exchange(entry.shader, 0));
    entry.program->is_finished = false;
  }

  void make_room() {
    while (entries.size() >= capacity) {
      const auto held_then_recent = [](const auto& item) {
        return std::pair(item.second.program.use_count() > 1, item.second.last_request);
      };
      const auto oldest = std::ranges::min_element(entries, {}, held_then_recent);
      if (oldest->second.program.use_count() > 1) return;
      unload(oldest->second);
      entries.erase(oldest);
    }
  }

  Context& context;
  const Functions& gl;
  std::size_t capacity;
  std::unordered_map<std::string, GLuint> companions;  ///< By their source.
  std::optional<BinaryStore> disk;
  std::unordered_map<std::string_view, Entry> entries;  ///< A key views the source of its own program.
  std::int64_t request_count = 0;
  std::int64_t compiled_count = 0;
  std::int64_t loaded_count = 0;
};

ProgramCache::ProgramCache(Context& context, const std::string& folder, std::size_t capacity)
    : state_(std::make_unique<State>(context, folder, capacity)) {}

ProgramCache::~ProgramCache() = default;

std::shared_ptr<Program> ProgramCache::request(glsl::ShaderText text) {
  auto found = state_->entries.find(text.source);
  if (found == state_->entries.end()) {
    state_->make_room();
    const auto program = std::make_shared<Program>(Program{.text = std::move(text)});
    found = state_->entries.emplace(program->text.source, Entry{program}).first;
  } else {
    found->second.program->text.user_origins = std::move(text.user_origins);
  }
  Entry& entry = found->second;
  entry.last_request = ++state_->request_count;
  if (entry.program->name == 0) state_->start(entry);
  return entry.program;
}

bool ProgramCache::is_ready(const Program& program) {
  return program.is_finished || program.name == 0 || !state_->context.features().parallel_compile ||
         parameter(state_->gl.GetProgramiv, program.name, GL_COMPLETION_STATUS_KHR) == GL_TRUE;
}

void ProgramCache::finish(Program& program) {
  if (program.is_finished) return;
  const Functions& gl = state_->gl;
  Entry& entry = state_->entries.at(program.text.source);
  if (program.name == 0) state_->start(entry);
  if (entry.shader != 0) {
    if (!state_->is_linked(program)) state_->fail_to_link(entry);
    if (state_->disk) state_->store(program);
    gl.DetachShader(program.name, entry.shader);
    gl.DeleteShader(std::exchange(entry.shader, 0));
  }

  gl.UseProgram(program.name);
  for (int unit = 0; unit < program.text.samplers; ++unit) {
    gl.Uniform1i(gl.GetUniformLocation(program.name, fmt::format("input{}", unit).c_str()), unit);
  }
  program.words_location = gl.GetUniformLocation(program.name, "words");
  program.is_finished = true;
}

void ProgramCache::clear() {
  for (auto& [source, entry] : state_->entries) state_->unload(entry);
  state_->entries.clear();
  for (const auto& [source, shader] : state_->companions) state_->gl.DeleteShader(shader);
  state_->companions.clear();
}

std::int64_t ProgramCache::compiled_count() const { return state_->compiled_count; }
std::int64_t ProgramCache::loaded_count() const { return state_->loaded_count; }

}  // namespace tessera::gl
