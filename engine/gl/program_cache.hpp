#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "engine/gl/context.hpp"
#include "glsl/shader.hpp"

namespace tessera::gl {

/// A linked program, or one that the driver is still working on. Dropping it makes no GL call.
struct Program {
  glsl::ShaderText text;
  GLuint name = 0;
  GLint words_location = -1;
  bool is_finished = false;
};

/// Programs by their source, in memory and as binaries on disk. Both are bounded; a program that is held
/// outside the cache is never deleted. Members are called inside `Context::call`; the destructor makes no GL
/// call.
class ProgramCache {
 public:
  /// An empty or unwritable `folder` keeps nothing on disk. Past `capacity` programs, the oldest go.
  ProgramCache(Context& context, const std::string& folder, std::size_t capacity = 1024);
  ProgramCache(const ProgramCache&) = delete;
  ProgramCache& operator=(const ProgramCache&) = delete;
  ~ProgramCache();

  /// Finds or loads the program, or starts to compile it without waiting for the driver.
  std::shared_ptr<Program> request(glsl::ShaderText text);
  /// Whether `finish` would return at once. Always true where the driver cannot tell.
  bool is_ready(const Program& program);
  /// Waits for the link, points the samplers at their units and stores the binary. A failure throws
  /// `ShaderCompile`, with the file and line where users' text is at fault, and a later call compiles anew.
  /// May change the current program.
  void finish(Program& program);
  /// Deletes every program, held or not.
  void clear();

  [[nodiscard]] std::int64_t compiled_count() const;
  [[nodiscard]] std::int64_t loaded_count() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tessera::gl
