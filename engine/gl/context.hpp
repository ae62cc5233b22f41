#pragma once

#include <array>
#include <functional>
#include <memory>

#include <tessera/options.hpp>

#include "engine/gl/functions.hpp"
#include "engine/plan/profile.hpp"

namespace tessera::gl {

/// A GL context, the engine's own or its host's: the function table, the limits, and the state around each
/// call.
class Context {
 public:
  static std::unique_ptr<Context> headless(const EngineOptions& options, const HeadlessOptions& headless);
  static std::unique_ptr<Context> attach(const EngineOptions& options, const HostContext& host);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  /// Makes no GL call. Destroys a headless context.
  ~Context();

  [[nodiscard]] const Functions& functions() const;
  [[nodiscard]] const DeviceInfo& info() const;
  [[nodiscard]] const DeviceProfile& profile() const;
  [[nodiscard]] const Features& features() const { return profile().features; }
  [[nodiscard]] bool is_attached() const;

  /// Runs `work` with the context current, and then restores the host's state, also if it throws. Calls nest,
  /// and only the outermost does anything. GL errors that `work` left are thrown; so is a lost or wrong
  /// context.
  ///
  /// `work` may change the program and the active texture unit freely. Before it changes anything else it
  /// claims that group of state, which saves it and makes it neutral once in a call.
  void call(const std::function<void()>& work);

  /// The draw and read framebuffer bindings.
  void claim_framebuffers();
  /// Those, the vertex array binding, the viewport, and all that could alter what a draw writes.
  void claim_drawing();
  /// The pack and unpack buffer bindings, which become 0, and the pixel store state, with an alignment of 1.
  /// Reading a query's result is a transfer too, since desktop GL can send it to a buffer.
  void claim_transfers();
  /// The 2D texture, 2D array texture and sampler of units 0 to `count` - 1. May make unit 0 active.
  void claim_texture_units(int count);
  /// The binding of another `target` in the active unit, which is `unit`.
  void claim_binding(int unit, GLenum target);
  void claim_image_units(int count);
  /// Turns the scissor test on with this box, until the call ends. Comes after `claim_drawing`.
  void scissor(const std::array<GLint, 4>& box);
  /// Makes draws add their colour to the target's times the factor `kept`, until the call ends. With GL_ZERO
  /// they replace it again. Comes after `claim_drawing`, as does the next.
  void blend(GLenum kept);
  /// Lets a shader give the size of its points, which are square.
  void claim_points();

  /// Throws `ContextLost` if the context was reset, now or earlier. Data is only trusted after this.
  void check_not_lost();
  /// Throws for a pending GL error, as `OutOfMemory`, `ContextLost` or `Driver`. `doing` completes "while
  /// ...".
  void check_errors(const char* doing);
  /// See `Engine::release_thread`.
  void release_thread();

 private:
  struct State;
  explicit Context(std::unique_ptr<State> state);
  void describe(const EngineOptions& options);

  std::unique_ptr<State> state_;
};

}  // namespace tessera::gl
