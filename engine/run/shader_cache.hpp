#pragma once

#include <memory>
#include <unordered_map>

#include "engine/gl/program_cache.hpp"
#include "glsl/pass.hpp"

namespace tessera::detail {

struct ShaderProgram {
  std::shared_ptr<const glsl::Shader> shader;
  std::shared_ptr<gl::Program> program;
};

/// Shaders by the description of their pass, so that a hit builds no text. Passes that differ only in their
/// sizes have an entry each, and share a program.
class ShaderCache {
 public:
  /// Starts to compile the program if it is new.
  ShaderProgram request(const glsl::Pass& pass, gl::ProgramCache& programs);
  [[nodiscard]] std::int64_t generated_count() const { return generated_; }

 private:
  struct Entry {
    std::shared_ptr<const glsl::Shader> shader;
    std::weak_ptr<gl::Program> program;
  };

  // Two generations: when the recent one is full it replaces the older, and what is used again moves back.
  std::unordered_map<std::uint64_t, Entry> recent_;
  std::unordered_map<std::uint64_t, Entry> older_;
  std::int64_t generated_ = 0;
};

}  // namespace tessera::detail
