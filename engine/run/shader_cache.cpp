#include "engine/run/shader_cache.hpp"

#include <utility>

namespace tessera::detail {
namespace {

constexpr std::size_t generation_size = 512;

}  // namespace

ShaderProgram ShaderCache::request(const glsl::Pass& pass, gl::ProgramCache& programs) {
  const std::uint64_t key = glsl::key_of(pass);
  if (!recent_.contains(key)) {
    if (recent_.size() >= generation_size) older_ = std::exchange(recent_, {});
    if (auto old = older_.extract(key)) {
      recent_.insert(std::move(old));
    } else {
      recent_.emplace(key, Entry{std::make_shared<const glsl::Shader>(glsl::generate(pass))});
      ++generated_;
    }
  }
  Entry& entry = recent_.at(key);
  std::shared_ptr<gl::Program> program = entry.program.lock();
  if (!program || !program->is_finished) entry.program = program = programs.request(entry.shader->text);
  return {entry.shader, std::move(program)};
}

}  // namespace tessera::detail
